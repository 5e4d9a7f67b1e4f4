"""What narrowing needs to know of the syntax tree in which DuckDB writes a query."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import duckdb

Node = dict[str, Any]

_STEADY = {"COLUMN_REF", "CONSTANT", "COMPARISON", "CONJUNCTION", "OPERATOR", "BETWEEN", "FUNCTION"}
_LIKE = {"~~", "~~*", "!~~", "!~~*"}
_STEADY_FUNCTIONS = {*_LIKE, "lower", "upper", "contains", "starts_with", "ends_with"}


def parsed(db: "duckdb.DuckDBPyConnection", query: str) -> Node | None:
    [(text,)] = db.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    tree = json.loads(text)
    return None if tree["error"] else tree["statements"][0]


def filtered(db: "duckdb.DuckDBPyConnection", query: str, condition: Node) -> str:
    """The query with this condition as its WHERE, less the names of tables before its columns."""
    statement = parsed(db, query)
    assert statement
    statement["node"]["where_clause"] = where = json.loads(json.dumps(condition))
    for column in columns_in(where):
        column["column_names"] = column["column_names"][-1:]
    tree = json.dumps({"error": False, "statements": [statement]})
    [(text,)] = db.execute("SELECT json_deserialize_sql(?)", [tree]).fetchall()
    return str(text)


def parts(value: Node | list[Any]) -> Iterator[Node]:
    """The nodes directly below this one."""
    for part in value.values() if isinstance(value, dict) else value:
        if isinstance(part, dict):
            yield part
        elif isinstance(part, list):
            yield from parts(part)


def within(node: Node) -> Iterator[Node]:
    """The node, and all below it."""
    yield node
    for part in parts(node):
        yield from within(part)


def conjuncts(condition: Node | None) -> list[Node]:
    """The conditions that AND joins."""
    if condition and condition["type"] == "CONJUNCTION_AND":
        return [part for child in condition["children"] for part in conjuncts(child)]
    return [condition] if condition else []


def columns_in(expression: Node) -> list[Node]:
    return [node for node in within(expression) if node.get("class") == "COLUMN_REF"]


def name_of(column: Node) -> tuple[str, str]:
    """Its table, which is empty if none is written, and its own name."""
    *table, name = column["column_names"]
    return ".".join(table).lower(), name.lower()


def is_steady(expression: Node) -> bool:
    """Its value follows from its columns alone: it has no subquery, and nothing like random()."""
    return all(
        node["class"] in _STEADY and node.get("function_name", "lower") in _STEADY_FUNCTIONS
        for node in within(expression)
        if "class" in node
    )


def equates_two_columns(condition: Node) -> bool:
    is_equality: bool = condition["type"] == "COMPARE_EQUAL"
    return is_equality and condition["left"]["class"] == condition["right"]["class"] == "COLUMN_REF"


def is_plain_join(join: Node) -> bool:
    """An inner, cross or left join, whose tables keep their names and all their rows."""
    plain = join["join_type"] in ("INNER", "LEFT") and join["ref_type"] in ("REGULAR", "CROSS")
    return plain and not join["sample"] and not join["alias"]


def columns_passed_on(select: Node) -> list[Node]:
    """The columns that a SELECT gives unchanged, if a condition on them may be moved into it."""
    if select["sample"] or select["qualify"] or len(select["group_sets"]) > 1:
        return []
    if any(_picks_rows(node) or _gives_several_columns(node) for node in within(select)):
        return []
    items = select["select_list"]
    names = [(item["alias"] or item.get("column_names", [""])[-1]).lower() for item in items]
    return [
        item
        for name, item in zip(names, items, strict=True)
        if item["class"] == "COLUMN_REF" and name_of(item)[1] == name and names.count(name) == 1
    ]


def _picks_rows(node: Node) -> bool:
    """A row's fate or value depends on which other rows there are."""
    is_limit = str(node.get("type")).startswith("LIMIT")
    return is_limit or node.get("class") == "WINDOW" or bool(node.get("distinct_on_targets"))


def _gives_several_columns(node: Node) -> bool:
    return node.get("class") == "STAR" or node.get("function_name") == "unnest"
