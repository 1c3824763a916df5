"""What webhooks and brokers share: whom they trust, and how a failed connection is told."""

import ssl


def trusting_context() -> ssl.SSLContext:
    """The system's roots, which SSL_CERT_FILE replaces, and certifi's, since Python on macOS may have no others."""
    import certifi

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_default_certs()
    context.load_verify_locations(certifi.where())
    return context


def cause_of(error: OSError) -> str:
    """It never holds a URL."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message}"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {error.reason}"
    return "it did not answer in time" if isinstance(error, TimeoutError) else error.strerror or type(error).__name__
