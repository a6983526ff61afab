"""Which hosts are public. A model check or a run that reaches only those cannot touch the machine's own network."""

from collections.abc import Iterable
from ipaddress import IPv6Address, ip_address, ip_network

from .errors import BadInput

LOCAL_ENDINGS = (".localhost", ".local", ".internal", ".home.arpa")
# Special ranges that some Python versions call global.
SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2002::/16", "3fff::/20", "fec0::/10")))


def require_public_name(host: str) -> None:
    if f".{host.lower().rstrip('.')}".endswith(LOCAL_ENDINGS):
        raise BadInput(f"{host} is a local name. Only a public endpoint can be checked.")


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    special = address.is_multicast or address.is_reserved or any(address in network for network in SPECIAL)
    return address.is_global and not special


def require_public(host: str, addresses: Iterable[str]) -> None:
    """`addresses` is all that the name resolved to. One that is not public refuses the lot."""
    if refused := next((address for address in addresses if not is_public(address)), None):
        raise BadInput(
            f"{host} leads to {refused}, a loopback, private, link-local or reserved address. "
            "Only a public endpoint can be checked."
        )
