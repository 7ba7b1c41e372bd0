"""Which columns are items, and which are ids, groups or a survey tool's own records."""

import re
from collections.abc import Collection, Mapping, Sized
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.core.numbers import FEW_VALUES
from engine.formats.tables.numbers import LONGEST_NUMBER, Floats

_ID_NAME = re.compile(
    r"(?i:(?:.*[ _.-])?id|id[ _.-].*|(?:case|subject|subj|participant|respondent|person|patient|record|row|obs|vp)"
    r"[ _.-]?(?:id|no\.?|nr|num|number|code|#)?|index|nr\.?|no\.?|#|unnamed: 0|row[ _.]?names?)|.*[a-z]I[Dd]"
)
_PERSON_NAME = re.compile(r"(?i)(subject|subj|participant|respondent|person|patient|vp)[ _.-]?(id|no\.?|nr|number)?")
_UNIT_NAME = re.compile(
    r"(?i)(class(room)?|school|teacher|team|firm|company|household|family|dyad|couple|litter|site|clinic|hospital"
    r"|cent(re|er)|village|psu|cluster|pupil|student|child|pid)[ _.-]?(no\.?|nr|num|number|code|name)?"
)
_AMOUNT_NAME = re.compile(r"(?i)income|salary|wage|earn|pay|price|cost|amount|revenue|sales|steps|einkommen|gehalt")
_GROUP_NAME = re.compile(r"(?i)(.*[ _.])?(sex|gender|group|condition|cond|arm|geschlecht|gruppe|sexe|sexo)\??")
_FEW_ITEMS = 3


class _Tool(NamedTuple):
    """Patterns for whole names. One `sign` shows the tool. Only then are its `records` left out."""

    sign: str
    records: str


_TOOLS = {
    "Qualtrics": _Tool(
        r"duration[ _.]*\(?in.seconds[)._]?|location ?latitude|distribution ?channel|recorded ?date|responseset"
        r"|recipient ?last ?name|q_totalduration",
        r"(start|end|recorded) ?date|status|response ?(type|id|set)|ip ?address|progress|finished|location ?\w+"
        r"|recipient.*|external.?(data.?)?reference|user ?language|q_\w*(recaptcha|relevantid|ballot|duplicate|url)\w*"
        r"|.*[_ ](first.click|last.click|page.submit|click.count)|.*_(do|do_.*|text|nps_group)|sc\d+|random ?id",
    ),
    "SurveyMonkey": _Tool(
        r"collector[ _]?id",
        r"(start|end) ?date|date_(created|modified)|(ip|email)[ _]address|(first|last)[ _]?name|custom.*\d",
    ),
    "LimeSurvey": _Tool(
        r"(submitdate|lastpage|startlanguage)(\. .*)?|date submitted|last page|start language",
        r"(seed|token|startdate|datestamp|ipaddr|refurl|interviewtime|grouptime\d+)(\. .*)?|(?-i:.*\wTime)|access code"
        r"|date started|date last action|ip address|referrer url|total time|(group|question) time.*",
    ),
    "REDCap": _Tool(
        r"redcap_\w+|complete\?( \(\d+\))?|survey (timestamp|identifier)|repeat (instrument|instance)",
        r".*_(complete|timestamp)|.*___\w+|.*\(choice=.*\)|event name|data access group",
    ),
    "Google Forms": _Tool(
        r"timestamp|zeitstempel|horodateur|marca temporal",
        r"email address|username|total score|.* \[(score|feedback)\]",
    ),
}


def survey_tool(cells: pd.DataFrame, labels: Mapping[str, str]) -> tuple[str, set[str]]:
    """The tool that wrote these columns, if any, and those of them that are its own records."""
    names = list(cells.columns)
    # A plain REDCap export shows itself only by each form's status, which is 2 for complete.
    statuses = (set(cells[name].dropna()) for name in names if name.endswith("_complete"))
    shown = {"REDCap": any(seen <= {0, 1, 2} and (2 in seen or names[0] == "record_id") for seen in statuses)}
    # A time that is a number may be a variable.
    texts = [name for name in names if name.lower() != "timestamp" or cells[name].dtype.kind not in "iuf"]
    for title, tool in _TOOLS.items():
        sign, own = re.compile(tool.sign, re.I), re.compile(f"{tool.sign}|{tool.records}", re.I)
        if shown.get(title) or any(sign.fullmatch(text) for text in (*texts, *labels.values())):
            return title, {name for name in names if own.fullmatch(name) or own.fullmatch(labels.get(name, ""))}
    return "", set()


def is_group(name: str, values: int) -> bool:
    """Whether a category in words, beside rating items, is there to split the rows."""
    return values == 2 or (values <= 6 and _GROUP_NAME.fullmatch(name) is not None)


def named_as_person(name: str) -> bool:
    return _PERSON_NAME.fullmatch(name) is not None


def why_text_id(name: str, texts: Sized, rows: int) -> str:
    """Why a column with these different texts is an id, or nothing. A few subjects in words are school subjects."""
    many = len(texts) > FEW_VALUES or len(texts) == rows
    return "looks like an id" * bool(many and (_ID_NAME.fullmatch(name) or _UNIT_NAME.fullmatch(name)))


def why_code(texts: Collection[str], rows: int) -> str:
    """Why digits that were kept as text are an id, or nothing."""
    if not all(text.isdecimal() for text in texts):
        return ""
    padded = len(texts) > 0.9 * rows and any(text[0] == "0" and len(text) > 2 for text in texts)
    return "looks like an id" * (padded or max(map(len, texts), default=0) > LONGEST_NUMBER)


def why_id(name: str, values: Floats, levels: Floats, *, among_ratings: bool) -> str:
    """Why a column is an id, or nothing. `values` has no gaps, and `levels` are the different ones, in order."""
    if np.isinf(levels).any() or (levels % 1).any():
        return ""
    distinct = len(levels) == len(values)
    if distinct and len(values) >= 10 and (np.diff(values) == 1).all():
        return "numbers the rows"
    if _ID_NAME.fullmatch(name) and (len(levels) > FEW_VALUES or distinct or name.lower() == "id"):
        return "looks like an id"
    low, high = levels[0], levels[-1]
    if _UNIT_NAME.fullmatch(name) and len(levels) > FEW_VALUES:
        # A variable such as years of school, or a score for the family, neither comes in runs nor is spread evenly as
        # ids are.
        in_runs = np.count_nonzero(np.diff(values)) < len(levels)
        if in_runs or _even(
            np.sort(np.searchsorted(levels, values)).astype(float) + 0.5, 0, len(levels), 0.5 / len(levels)
        ):
            return "looks like an id"
    if len(levels) < max(0.9 * len(values), 20) or low < 0 or _AMOUNT_NAME.search(name):
        return ""
    top = 10 ** len(f"{high:.0f}")
    slack = 8 * top / len(levels)
    all_digits = top >= 100_000 and top / 10 <= low < top / 10 + slack and high > top - slack
    long = high >= 10_000 or (low >= 1000 and top == 10_000 and high - low > 7000)
    drawn = _even(levels, low, high) and (all_digits or (among_ratings and long))
    return "looks like a random number for each person" * bool(drawn)


def _even(ordered: Floats, low: float, high: float, step: float = 0) -> bool:
    """Codes are spread evenly, as measurements are not: Kolmogorov's test, at about 0.1%."""
    distance = np.abs((ordered - low) / (high - low) - np.linspace(0, 1, len(ordered))).max() - step
    return bool(distance * np.sqrt(len(ordered)) <= 1.95)


def is_questionnaire(levels: Mapping[str, Floats]) -> bool:
    """Whether most of these columns are ratings."""
    ratings = sum(2 < len(own) <= FEW_VALUES for own in levels.values())
    return ratings >= _FEW_ITEMS and ratings > len(levels) / 2


def group_codes(levels: Mapping[str, Floats]) -> list[str]:
    """Beside rating items, the few columns of 1 and 2, or 0 and 1, and those named as a group."""
    if not is_questionnaire(levels):
        return []
    codes = [name for name, own in levels.items() if len(own) == 2 and own[0] in (0, 1) and own[1] == own[0] + 1]
    lone = len(codes) <= min(_FEW_ITEMS, len(levels) / 4)
    named = (name for name, own in levels.items() if len(own) <= 6 and _GROUP_NAME.fullmatch(name))
    return list(dict.fromkeys([*named, *(codes if lone else ())]))
