"""A throwaway certificate authority, and a certificate from it for a server on loopback."""

from pathlib import Path
from typing import NamedTuple

from tests.servers.process import HOST, require, run

# Python 3.13 and later verify strictly, and refuse a chain without the key usage and the key identifiers.
EXTENSIONS = f"""
[req]
distinguished_name = name
[name]
[authority]
basicConstraints = critical, CA:true
keyUsage = critical, keyCertSign
subjectKeyIdentifier = hash
[server]
subjectAltName = IP:{HOST}, DNS:localhost
authorityKeyIdentifier = keyid
"""


class Certificates(NamedTuple):
    ca: Path
    certificate: Path
    key: Path


def make_certificates(folder):
    config, ca_key, request = folder / "openssl.cnf", folder / "ca.key", folder / "server.csr"
    made = Certificates(folder / "ca.pem", folder / "server.pem", folder / "server.key")
    config.write_text(EXTENSIONS)
    openssl = require("openssl")
    new_key = (openssl, "req", "-config", config, "-newkey", "rsa:2048", "-nodes")
    run(*new_key, "-x509", "-extensions", "authority", "-subj", "/CN=test CA", "-keyout", ca_key, "-out", made.ca)
    run(*new_key, "-subj", "/CN=localhost", "-keyout", made.key, "-out", request)
    sign = (openssl, "x509", "-req", "-CA", made.ca, "-CAkey", ca_key, "-set_serial", "1")
    run(*sign, "-extfile", config, "-extensions", "server", "-in", request, "-out", made.certificate)
    return made
