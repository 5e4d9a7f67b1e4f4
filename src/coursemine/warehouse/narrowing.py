"""Which courses can matter to a query in each table, so that the others' files stay shut.

DuckDB does not do this for us: it carries `course = 'Java'` across a join, but not `LIKE`.

Each mention of a table starts with a `_Scope` of all courses. A condition on `course` or
`course_id` shrinks the scope that the column belongs to, and an inner join on one of the two makes
its sides' scopes one. Whatever is not understood shrinks nothing. The query runs as it was written.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from coursemine.warehouse import syntax
from coursemine.warehouse.syntax import Node

if TYPE_CHECKING:
    import duckdb

Ids = frozenset[int]

_KEYS = frozenset({"course", "course_id"})
# These read tables by a name in a string, or change what "equal" means.
_UNCLEAR = {"TABLE_FUNCTION", "SHOW_REF", "RECURSIVE_CTE_NODE", "COLLATE", "PIVOT"}
# Named subqueries that each mention the one before twice would take for ever.
_MOST_MENTIONS = 1_000


class _UnclearError(Exception):
    pass


@dataclass(eq=False)
class _Scope:
    """The courses that can matter. Scopes that are tied shrink together."""

    courses: Ids
    tied: set["_Scope"] = field(default_factory=set)

    def shrink(self, courses: Ids) -> None:
        for scope in {self, *self.tied}:
            scope.courses &= courses

    def tie(self, other: "_Scope") -> None:
        together = {self, other, *self.tied, *other.tied}
        for scope in together:
            scope.tied = together
        self.shrink(self.courses & other.courses)


@dataclass
class _Columns:
    """The columns of a FROM that tell a row's course, by table and name as `name_of` has them."""

    scopes: dict[tuple[str, str], _Scope] = field(default_factory=dict)
    # Keys that USING may have made one column. Without a table, their name means that column.
    merged: frozenset[str] = frozenset()


def courses_seen(
    db: "duckdb.DuckDBPyConnection", query: str, tables: Collection[str], everything: Ids
) -> dict[str, Ids]:
    """`db` must have the table `courses`, with `course_id` and `course`."""
    seen = dict.fromkeys(tables, Ids())
    try:
        for table, scope in _Query(db, query, tables, everything).mentions:
            seen[table] |= scope.courses
    except (_UnclearError, RecursionError):
        return dict.fromkeys(tables, everything)
    return seen


class _Query:
    def __init__(
        self, db: "duckdb.DuckDBPyConnection", query: str, tables: Collection[str], everything: Ids
    ) -> None:
        self._db, self._tables, self._everything = db, tables, everything
        if not (tree := syntax.parsed(db, query)):
            raise _UnclearError
        nodes = list(syntax.within(tree))
        named = [cte for node in nodes for cte in node.get("cte_map", {}).get("map", ())]
        self._named = {cte["key"].lower(): cte["value"] for cte in named}
        ambiguous = len(self._named) < len(named) or self._named.keys() & set(tables)
        if ambiguous or any(str(node.get("type")) in _UNCLEAR for node in nodes):
            raise _UnclearError
        self._steps = 0
        self.mentions: list[tuple[str, _Scope]] = []
        self._visit(tree)

    def _visit(self, node: Node) -> dict[str, _Scope]:
        """Find the tables below any node. A SELECT returns the scope of each key that it gives."""
        is_select = node.get("type") == "SELECT_NODE"
        for part in syntax.parts(node):
            # A named subquery is visited wherever it is mentioned.
            if part is not node.get("cte_map") and not (is_select and part is node["from_table"]):
                self._visit(part)
        if not is_select:
            return {}
        columns = self._from(node["from_table"])
        if not node["sample"]:  # which is drawn before WHERE
            for condition in syntax.conjuncts(node["where_clause"]):
                self._apply(condition, columns)
        passed = map(syntax.name_of, syntax.columns_passed_on(node))
        return {name[1]: columns.scopes[name] for name in passed if name in columns.scopes}

    def _from(self, node: Node) -> _Columns:
        if node["type"] == "JOIN":
            return self._join(node)
        scopes = self._table(node) if node["type"] == "BASE_TABLE" else self._subquery(node)
        if node["sample"] or node.get("column_name_alias"):
            return _Columns()
        own_name = (node["alias"] or node.get("table_name", "")).lower()
        return _Columns({(table, key): scopes[key] for table in ("", own_name) for key in scopes})

    def _table(self, node: Node) -> dict[str, _Scope]:
        self._steps += 1
        if self._steps > _MOST_MENTIONS:
            raise _UnclearError
        name = node["table_name"].lower()
        if named := self._named.get(name):
            scopes = self._visit(named["query_node"])
            return {} if named["aliases"] else scopes
        if name not in self._tables:
            return {}
        self.mentions.append((name, scope := _Scope(self._everything)))
        return dict.fromkeys(_KEYS, scope)

    def _subquery(self, node: Node) -> dict[str, _Scope]:
        return self._visit(node["subquery"]["node"] if node["type"] == "SUBQUERY" else node)

    def _join(self, join: Node) -> _Columns:
        left, right = self._from(join["left"]), self._from(join["right"])
        self._visit(join["condition"] or {})
        if not syntax.is_plain_join(join):
            return _Columns(merged=_KEYS)
        using = _KEYS & {column.lower() for column in join["using_columns"]}
        if join["join_type"] == "LEFT":  # a row stays whatever the right side has
            return _side_by_side(left, _Columns(merged=right.merged), using)
        for name in {("", key) for key in using} & left.scopes.keys() & right.scopes.keys():
            left.scopes[name].tie(right.scopes[name])
        columns = _side_by_side(left, right, using)
        # A name without its table may mean something else in ON than in WHERE.
        with_table = _Columns({name: scope for name, scope in columns.scopes.items() if name[0]})
        for condition in syntax.conjuncts(join["condition"]):
            self._apply(condition, with_table)
        return columns

    def _apply(self, condition: Node, columns: _Columns) -> None:
        names = [syntax.name_of(column) for column in syntax.columns_in(condition)]
        if not (syntax.is_steady(condition) and all(name in columns.scopes for name in names)):
            return
        scopes = {columns.scopes[name] for name in names}
        if len(scopes) == 1:
            scopes.pop().shrink(self._passing(condition))
        elif syntax.equates_two_columns(condition) and names[0][1] == names[1][1]:
            scopes.pop().tie(scopes.pop())

    def _passing(self, condition: Node) -> Ids:
        import duckdb

        try:
            query = syntax.filtered(self._db, "SELECT course_id FROM courses", condition)
            return Ids(course_id for (course_id,) in self._db.execute(query).fetchall())
        except duckdb.Error:
            return self._everything


def _side_by_side(left: _Columns, right: _Columns, using: frozenset[str]) -> _Columns:
    """Where both sides have a name and neither has merged it, DuckDB refuses that name."""
    scopes = {
        (table, key): scope
        for side, other in ((right, left), (left, right))
        for (table, key), scope in side.scopes.items()
        if table or key in using or key not in other.merged
    }
    return _Columns(scopes, left.merged | right.merged | using)
