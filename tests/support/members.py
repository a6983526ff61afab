"""More people than the one operator."""

from .inline import InlineOperator


def colleague(operator, name, *roles, project="shop", admin=False):
    person = InlineOperator(name, admin)
    if roles:
        operator.api("PATCH", f"projects/{project}/members", {"roles": {name: list(roles)}})
    return person


def require(operator, **policy):
    operator.api("PUT", "projects/shop/policy", {"policy": policy})
