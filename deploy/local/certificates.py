"""A throwaway certificate authority, and a certificate from it for servers on this machine."""

from dataclasses import dataclass
from pathlib import Path

from deploy.local.process import HOST, run
from deploy.local.tools import find_program


@dataclass(frozen=True)
class Certificates:
    ca_file: Path
    cert_file: Path
    key_file: Path


def make_certificates(folder: Path) -> Certificates:
    folder.mkdir(parents=True, exist_ok=True)
    made = Certificates(folder / "ca.pem", folder / "server.pem", folder / "server.key")
    ca_key = folder / "ca.key"
    request = [find_program("openssl"), "req", "-x509", "-nodes", "-days", "30"]
    request += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    run(
        *request,
        *("-subj", "/CN=Livegate local CA", "-keyout", ca_key, "-out", made.ca_file),
        *("-addext", "keyUsage=critical,keyCertSign"),
    )
    run(
        *request,
        *("-subj", "/CN=localhost", "-keyout", made.key_file, "-out", made.cert_file),
        *("-CA", made.ca_file, "-CAkey", ca_key),
        *("-addext", f"subjectAltName=DNS:localhost,IP:{HOST}", "-addext", "basicConstraints=CA:FALSE"),
    )
    return made
