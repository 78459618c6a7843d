"""Named tuples passed between compiled functions by address.

Numba passes a tuple field by field, and an array as seven words. For tuples of a dozen arrays
that costs more, to compile and to run, than the moves that take them.
"""

# mypy: allow-subclassing-any, allow-untyped-decorators

from typing import Any

from numba import types
from numba.core import cgutils, imputils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, lower_getattr_generic, models, register_model


class _Reference(types.Type):
    def __init__(self, owner: Any) -> None:
        self.owner = owner
        super().__init__(f"reference({owner})")

    def field(self, name: str) -> Any:
        found = self.owner[self.owner.fields.index(name)]
        return _Reference(found) if isinstance(found, types.BaseNamedTuple) else found


@register_model(_Reference)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: _Reference) -> None:
        pointer = manager.lookup(reference.owner).get_value_type().as_pointer()
        super().__init__(manager, reference, pointer)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:
        return reference.field(name)


@lower_getattr_generic(_Reference)
def _read_field(context: Any, builder: Any, reference: _Reference, pointer: Any, name: str) -> Any:
    address = cgutils.gep_inbounds(builder, pointer, 0, reference.owner.fields.index(name))
    field = reference.field(name)
    if isinstance(field, _Reference):
        return address
    return imputils.impl_ret_borrowed(context, builder, field, builder.load(address))


@intrinsic
def by_reference(typing_context: Any, owner: Any) -> Any:
    """Stands in for a kernel's argument, or a part of one, until that kernel returns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0])

    return _Reference(owner)(owner), generate
