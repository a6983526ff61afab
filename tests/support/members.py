"""More people than the one operator."""

from .inline import InlineOperator


def colleague(operator, name, *roles):
    person = InlineOperator(name)
    if roles:
        operator.api("PATCH", "projects/shop/members", {"roles": {name: list(roles)}})
    return person


def require(operator, **policy):
    operator.api("PUT", "projects/shop/policy", {"policy": policy})
