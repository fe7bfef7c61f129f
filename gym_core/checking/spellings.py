"""One answer, in the other ways that a model might write it."""

import re

from gym_core.parse import answers

_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,999})")
_ITEM = re.compile(r"-?[0-9]+")
_ITEMS = re.compile(r"-?[0-9]++(?:(?:,? |\n)-?[0-9]++)++")


def is_number(answer: str) -> bool:
    return bool(_INTEGER.fullmatch(answer))


def respelled(answer: str, *, number: bool = False) -> dict[str, str]:
    """Whole responses, by how each differs. With `number`, the digits are known to be one."""
    spelt = {"after a label": f"Answer: {answer}", "in a code fence": f"```\n{answer}\n```"}
    if not set(answer) & set("{}\\"):
        spelt["in a box with thin spaces"] = f"\\boxed {{\\,{answer}\\,}}"
        spelt["in display style"] = f"\\boxed{{\\displaystyle {answer}}}"
        spelt["in typewriter type"] = f"\\texttt{{{answer}}}"
    if _ITEMS.fullmatch(answer):
        spelt["with its first item in bold"] = _ITEM.sub(r"**\g<0>**", answer, count=1)
        spelt["with each item in dollar signs"] = _ITEM.sub(r"$\g<0>$", answer)
        spelt["with each item in quotes"] = _ITEM.sub(r"'\g<0>'", answer)
        spelt["with LaTeX's spaces"] = answer.replace(" ", "\\ ")
    elif number and is_number(answer):
        spelt["in a box after a name"] = f"x = \\boxed{{{answer}}}"
        spelt["at the end of an equation"] = f"{int(answer) - 1} + 1 = {answer}"
        spelt["with commas between thousands"] = grouped = f"{int(answer):,}"
        spelt["with spaces between thousands"] = grouped.replace(",", " ")
    responses = {way: answers.wrap(text) for way, text in spelt.items() if text != answer}
    mention = f"{answers.wrap(answer)}\nIt is in the <answer></answer> tags."
    return {**responses, "before a mention of the tags": mention}
