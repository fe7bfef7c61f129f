"""A row's rubric, from its own column or from the setting."""

from pydantic import TypeAdapter, ValidationError

from gym_core import InputError, Rubric
from gym_core_data import columns
from gym_core_data.columns import Cells

_USUAL = ("rubric", "rubrics", "criteria")
_READER: TypeAdapter[Rubric] = TypeAdapter(Rubric)


def columns_for(setting: Rubric | None) -> list[str]:
    return [setting] if setting and isinstance(setting, str) else [] if setting else list(_USUAL)


def of_row(cells: Cells, setting: Rubric | None) -> Rubric:
    """Return the rubric. A setting of one word is a column's name, so that a slip is refused."""
    column = next(filter(cells.names, columns_for(setting)), None)
    if isinstance(setting, str) and len(setting.split()) == 1:
        column = setting
    if not column:
        return setting or ()
    cell = cells.required(column, "rubric")
    listed = columns.printed_list(cell.strip()) if isinstance(cell, str) else None
    try:
        return _READER.validate_python(listed or columns.structured(cell))
    except ValidationError as error:
        raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
