"""A formula: one scalar expression, parsed by DuckDB and written anew from a list of allowed parts.

Only that new text is run, on columns under names of our own, in an engine that can reach no file.
"""

import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import duckdb
import pyarrow as pa

from jitai_dash.core.errors import SpecError, suggest
from jitai_dash.core.section import Names

LONGEST = 2_000
DEEPEST = 50
FUNCTIONS = (
    *("abs", "sign", "round", "floor", "ceil", "ceiling", "trunc", "least", "greatest", "nullif"),
    *("sqrt", "exp", "ln", "log10", "log2", "pow", "power", "sin", "cos", "pi", "if", "ifnull"),
    *("lower", "upper", "trim", "length", "left", "right", "substring"),
    *("year", "month", "day", "hour", "minute", "dayofweek", "isodow", "dayofyear", "week"),
    *("date_part", "date_diff", "epoch"),
)
TESTS = ("contains", "starts_with", "ends_with")
"""The functions that give yes or no."""
_UNLISTED = ("to_seconds", "to_minutes", "to_hours", "to_days", "to_weeks")
"""What `interval 2 hour` is parsed to."""
_ARITHMETIC = {"+": "+", "-": "-", "*": "*", "/": "/", "%": "%", "^": "^", "**": "^"}
_LIKE = {"~~": "ILIKE", "~~*": "ILIKE", "!~~": "NOT ILIKE", "!~~*": "NOT ILIKE"}
_COMPARISONS = {
    "COMPARE_EQUAL": "=",
    "COMPARE_NOTEQUAL": "<>",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_GREATERTHANOREQUALTO": ">=",
    "COMPARE_DISTINCT_FROM": "IS DISTINCT FROM",
    "COMPARE_NOT_DISTINCT_FROM": "IS NOT DISTINCT FROM",
}
_TYPES = "boolean bool integer int bigint double float varchar text date time timestamp interval"
_SELECT = "SELECT "
_NOWHERE = 2**32
_ONE_AT_A_TIME = threading.Lock()

Node = dict[str, Any]


class FormulaError(SpecError):
    """A definition cannot be read, or cannot be worked out."""


@dataclass(frozen=True)
class Formula:
    sql: str
    """In which the columns are c0, c1 and so on."""
    columns: Names

    def run(self, columns: Sequence[pa.Array], size: int) -> pa.Array:
        """The value on each row. A column of nulls has no type, and fits any use."""
        given = {f"c{place}": column for place, column in enumerate(columns)}
        typed = [
            f"NULL AS {name}" if pa.types.is_null(each.type)
            else f"{name} COLLATE NOCASE AS {name}" if pa.types.is_string(each.type)
            else name
            for name, each in given.items()
        ]  # fmt: skip
        given["row"] = pa.nulls(size, pa.int8())
        with _ONE_AT_A_TIME, _engine().cursor() as connection:
            connection.register("given", pa.table(given).__arrow_c_stream__())
            query = (
                f"SELECT {self.sql} AS value FROM (SELECT {', '.join([*typed, '1'])} FROM given)"
            )
            return connection.sql(query).to_arrow_table()["value"].combine_chunks()


@cache
def _engine() -> duckdb.DuckDBPyConnection:
    closed = ("enable_external_access", "autoload_known_extensions", "python_enable_replacements")
    settings: dict[str, Any] = dict.fromkeys(closed, False)
    return duckdb.connect(config=settings | {"temp_directory": "", "lock_configuration": True})


@lru_cache(maxsize=1024)
def parse(text: str, where: str) -> Formula:
    """Reads a formula, or refuses it with the place of its fault. `where` names its definition."""
    if not 0 < len(text.strip()) <= LONGEST or "\0" in text:
        raise FormulaError(f"{where} must be a formula of 1 to {LONGEST:,} characters.")
    writer = _Writer(text, where)
    with _ONE_AT_A_TIME, _engine().cursor() as connection:
        [(found,)] = connection.execute("SELECT json_serialize_sql(?)", [_SELECT + text]).fetchall()
    tree = json.loads(found)
    if tree["error"]:
        place = {"query_location": int(tree.get("position", _NOWHERE))}
        raise writer.refusal(place, f"{tree['error_message']}. Put odd names in double quotes.")
    select, *others = (statement["node"] for statement in tree["statements"])
    extras = {key for key, value in select.items() if value and value != {"map": []}}
    plain = extras <= {"type", "select_list", "from_table", "aggregate_handling"}
    alone = plain and not others and select["from_table"]["type"] == "EMPTY"
    if not alone or len(select["select_list"]) != 1 or select["select_list"][0].get("alias"):
        raise FormulaError(f"{where} must be one expression, such as 'ln(steps + 0.5)'.")
    return Formula(writer.value(select["select_list"][0]), tuple(writer.columns))


class _Writer:
    """Writes a parsed expression with yes and no as 1 and 0, which also serve as conditions."""

    def __init__(self, text: str, where: str) -> None:
        self.text, self.where, self.depth = text, where, 0
        self.columns: list[str] = []

    def refusal(self, node: Node, why: str) -> FormulaError:
        start = node.get("query_location", _NOWHERE) - len(_SELECT)
        before = self.text.encode()[:start].decode(errors="ignore")
        rest = self.text[len(before) :][:30]
        place = f', at character {len(before) + 1} ("{rest}")' if rest else ""
        return FormulaError(f"{self.where}{place}: {why}")

    def test(self, node: Node) -> str:
        return f"{self.value(node)}::BOOLEAN"

    def value(self, node: Node) -> str:
        self.depth += 1
        if self.depth > DEEPEST:
            raise self.refusal(node, f"it is nested over {DEEPEST} deep. Split it in two.")
        condition = self._condition(node)
        written = f"(({condition})::INTEGER)" if condition else f"({self._other(node)})"
        self.depth -= 1
        return written

    def _condition(self, node: Node) -> str | None:
        kind, parts, value = node["type"], node.get("children", []), self.value
        if kind in _COMPARISONS:
            return f"{value(node['left'])} {_COMPARISONS[kind]} {value(node['right'])}"
        if kind in ("CONJUNCTION_AND", "CONJUNCTION_OR"):
            return f" {kind.partition('_')[2]} ".join(map(self.test, parts))
        if kind == "OPERATOR_NOT":
            return f"NOT {self.test(parts[0])}"
        if kind in ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL"):
            return f"{value(parts[0])} {kind.partition('_')[2].replace('_', ' ')}"
        if kind in ("COMPARE_IN", "COMPARE_NOT_IN"):
            word = kind.partition("_")[2].replace("_", " ")
            return f"{value(parts[0])} {word} ({', '.join(map(value, parts[1:]))})"
        if kind == "COMPARE_BETWEEN":
            return (
                f"{value(node['input'])} BETWEEN {value(node['lower'])} AND {value(node['upper'])}"
            )
        return None

    def _other(self, node: Node) -> str:
        kind, value = node["type"], self.value
        if kind == "COLUMN_REF":
            if (name := ".".join(node["column_names"])) not in self.columns:
                self.columns.append(name)
            return f"c{self.columns.index(name)}"
        if kind == "VALUE_CONSTANT":
            return self._constant(node)
        if kind == "FUNCTION":
            return self._function(node)
        if kind == "OPERATOR_COALESCE":
            return f"coalesce({', '.join(map(value, node['children']))})"
        if kind == "CASE_EXPR":
            checks = [
                (self.test(c["when_expr"]), value(c["then_expr"])) for c in node["case_checks"]
            ]
            cases = " ".join(f"WHEN {test} THEN {then}" for test, then in checks)
            return f"CASE {cases} ELSE {value(node['else_expr'])} END"
        if (
            kind == "OPERATOR_CAST"
            and (to := node["type_expr"]["type_name"].lower()) in _TYPES.split()
        ):
            cast = f"{'TRY_CAST' if node['try_cast'] else 'CAST'}({value(node['child'])} AS {to})"
            return f"{cast}::INTEGER" if to.startswith("bool") else cast
        why = "a formula works on one row, with its columns, arithmetic, conditions and functions."
        raise self.refusal(node, f"{why} For other rows or tables, define a window.")

    def _constant(self, node: Node) -> str:
        kind, text = node["literal"]["kind"], str(node["literal"].get("text", ""))
        if kind == "STRING":
            return "'" + text.replace("'", "''") + "'"
        if kind in ("BOOLEAN", "NULL_LITERAL"):
            return {"true": "1", "false": "0"}.get(text.lower(), "NULL")
        if kind in ("INTEGER", "NUMERIC"):
            number = float(text)
            return str(int(number)) if kind == "INTEGER" else f"'{number!r}'::DOUBLE"
        raise self.refusal(node, "write a number, or text in single quotes.")

    def _function(self, node: Node) -> str:
        name, given = node["function_name"].lower(), node.get("arguments", [])
        if name == "log":
            raise self.refusal(node, "log is base 10 in SQL and natural in R. Write ln or log10.")
        if name not in (*FUNCTIONS, *TESTS, *_UNLISTED, *_ARITHMETIC, *_LIKE, "//"):
            hint = suggest(name, (*FUNCTIONS, *TESTS, "coalesce"))
            summary = name in ("sum", "avg", "mean", "min", "max", "count", "lag", "lead")
            hint = "To summarise rows, define a window." if summary else hint
            raise self.refusal(node, f'"{name}" is not a function that a formula may use. {hint}')
        if node["distinct"] or node.get("filter") or any(each.get("name") for each in given):
            raise self.refusal(node, f'give "{name}" only its arguments, in order.')
        parts = [self.value(each["expression"]) for each in given]
        if name in _ARITHMETIC:
            return f" {_ARITHMETIC[name]} ".join(["", *parts] if len(parts) == 1 else parts)
        if name == "//":  # which divides exactly in DuckDB, where columns are not whole numbers
            return f"trunc({' / '.join(parts)})"
        if name in _LIKE:
            return f"({f' {_LIKE[name]} '.join(parts)})::INTEGER"
        return f'"{name}"({", ".join(parts)})' + "::INTEGER" * (name in TESTS)
