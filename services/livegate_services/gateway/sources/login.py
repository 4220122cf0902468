"""Basic and Digest authentication (RFC 7617, RFC 7616) for RTSP, where HTTP libraries cannot be used."""

import base64
import hashlib
import re
import secrets

_HASHES = {"MD5": hashlib.md5, "SHA-256": hashlib.sha256}
_PARAMETER = re.compile(r'(\w{1,20}) *= *(?:"([ !#-~]*)"|([!#-+\--~]+))')


class Login:
    def __init__(self, username: str, password: str) -> None:
        self._username, self._password = username, password
        self._basic = False
        self._digest: dict[str, str] = {}
        self._uses = 0

    def accept(self, challenges: list[str]) -> bool:
        """Whether one can be answered. Digest is preferred: Basic gives the password to whoever listens."""
        for challenge in challenges:
            values = {name.lower(): quoted or bare for name, quoted, bare in _PARAMETER.findall(challenge)}
            known = values.get("algorithm", "MD5").upper() in _HASHES
            if challenge.lower().startswith("digest") and "nonce" in values and known:
                self._digest, self._uses = values, 0
                return True
        self._basic = not self._digest and any(challenge.lower().startswith("basic") for challenge in challenges)
        return self._basic

    def proof(self, method: str, url: str) -> str | None:
        if self._digest:
            return self._digest_proof(method, url)
        if self._basic:
            return "Basic " + base64.b64encode(f"{self._username}:{self._password}".encode()).decode()
        return None

    def _digest_proof(self, method: str, url: str) -> str:
        challenge = self._digest

        def digest(*parts: str) -> str:
            return _HASHES[challenge.get("algorithm", "MD5").upper()](":".join(parts).encode()).hexdigest()

        realm, nonce = challenge.get("realm", ""), challenge["nonce"]
        quoted = {"username": re.sub(r'(["\\])', r"\\\1", self._username), "realm": realm, "nonce": nonce, "uri": url}
        quoted |= {"opaque": challenge["opaque"]} if "opaque" in challenge else {}
        bare = {"algorithm": challenge["algorithm"]} if "algorithm" in challenge else {}
        salt = [nonce]
        if "auth" in challenge.get("qop", "").replace(" ", "").split(","):
            self._uses += 1
            bare |= {"qop": "auth", "nc": f"{self._uses:08x}"}
            quoted["cnonce"] = secrets.token_hex(8)
            salt += [bare["nc"], quoted["cnonce"], "auth"]
        quoted["response"] = digest(digest(self._username, realm, self._password), *salt, digest(method, url))
        fields = [f'{name}="{value}"' for name, value in quoted.items()]
        return "Digest " + ", ".join(fields + [f"{name}={value}" for name, value in bare.items()])
