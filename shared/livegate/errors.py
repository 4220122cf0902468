"""Errors whose message is meant for the user: it names the cause and holds no secret."""


class LivegateError(Exception):
    """Base of every error that Livegate raises on purpose."""


class SettingsError(LivegateError):
    """A settings or recipe file, or an environment variable, is wrong."""


class MediaError(LivegateError):
    """A file or frame cannot be read as pictures."""


class RecordError(LivegateError):
    """A record breaks the contract of its topic."""


class ModelError(LivegateError):
    """A model, enrolment or weights file is missing, damaged or unsuitable."""


class EnrolmentError(LivegateError):
    """Recordings were refused for enrolment."""


class StoreError(LivegateError):
    """The store cannot be reached, so nothing is known about what it holds."""


class TransportError(LivegateError):
    """The broker cannot be reached, or refused a request."""
