from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from livegate.errors import SettingsError
from livegate.settings.gateway import CameraSettings
from livegate.validation import validated


def camera(**values):
    return validated(CameraSettings, values, "camera")


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_a_password_is_the_same_in_its_key_and_encoded_in_the_url(password):
    in_key = camera(url="rtsp://cam/a", username="ann", password=password)
    in_url = camera(url=f"rtsp://ann:{quote(password, safe='')}@cam/a")
    assert in_key.login == in_url.login == ("ann", password)
    assert in_key.location == in_url.location == "rtsp://cam/a"


def test_values_as_people_type_them():
    typed = camera(url=" RTSP://[::1]:8554/tür?a=%20 ", username=7, password=1234, mode="Continuous ", rotation="90")
    assert (typed.kind, typed.login, typed.mode, typed.rotation) == ("rtsp", ("7", "1234"), "continuous", 90)
    assert (typed.address, typed.location) == ("rtsp://[::1]:8554", "rtsp://[::1]:8554/t%C3%BCr?a=%20")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("rtsp://ann:s3cr@t@cam/a", "keys username and password"),
        ("rtsp://ann:s3cr#t@cam/a", "keys username and password"),
        ("rtsp://ann:s3cr/t@cam/a", "keys username and password"),
        ("rtsp://cam/a?password=s3cr#t", "%23"),
        ("rtsp://ann:s3cr/a", "port"),
        ("rtsp:/ann:s3cr@cam/a", "must start with"),
        ("rstp://ann:s3cr@cam/a", "must start with"),
        ("ann:s3cr@cam/a", "must start with"),
        ("192.0.2.1/password=s3cr", "must start with"),
        ("camera.example:554/password=s3cr", "must start with"),
        ("file:///s3cr", "must start with"),
        ("rtsp://cam/s3cr\r\nCSeq: 1", "one line"),
        ("rtsp://a%0D%0Ab:s3cr@cam/", "control characters"),
    ],
)
def test_a_mistyped_address_is_explained_and_not_repeated(url, cause):
    with pytest.raises(SettingsError, match=cause) as refusal:
        camera(url=url)
    assert "s3cr" not in str(refusal.value)
