"""Questions, flags and shared mistakes in a teacher's words, with their charts."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from coursemine.analyses import phrases
from coursemine.analyses.analysis import table
from coursemine.analyses.questions.figures import Figures
from coursemine.analyses.questions.review import (
    QUESTION_COLUMNS,
    Review,
    option_rows,
    question_row,
    question_table,
    quiz_row,
    title,
)
from coursemine.analyses.questions.together import Pair
from coursemine.cohort.answers import Question
from coursemine.language import _, later, ngettext
from coursemine.render import formats
from coursemine.render.charts.bars import bars
from coursemine.render.charts.base import Chart
from coursemine.render.charts.dots import paired_shares
from coursemine.render.document import Exhibit, Style, Table

_FLAG_WORDS = {
    "check_key": later("check the key"),
    "too_hard": later("very hard"),
    "weak": later("tells little"),
    "too_easy": later("very easy"),
}
_MOST_OPTIONS = 10
_SMALL_CLASS = 25
# The usual limits for a test that tells students apart.
_RELIABLE, _ROUGH = 0.7, 0.5
_SHOWN = ("number", "question", "attempts", "facility", "discrimination", "flag")
Located = tuple[Review, Figures]


def headings() -> dict[str, tuple[str, Style]]:
    return {
        "quiz": (_("Quiz"), "text"),
        "number": (_("No."), "count"),
        "question": (_("Question"), "text"),
        "attempts": (_("Students"), "count"),
        "facility": (_("Share of the marks earned"), "percent"),
        "discrimination": (_("Discrimination"), "number"),
        "flag": (_("Remark"), lambda flag: _(_FLAG_WORDS[flag])),
        "facility_before": (_("Before a retry"), "percent"),
        "facility_after": (_("At the retry"), "percent"),
        "name": (_("Answer"), "text"),
        "strong": (_("Strongest third"), "percent"),
        "weak": (_("Weakest third"), "percent"),
    }


def named(question: Question) -> str:
    """The question within its quiz, as in: question 6 (“P-value”)."""
    name = _("“{name}”", name=title(question))
    if question.number is None:
        return _("the question {name}", name=name)
    if question.name is None or str(question.number) in question.name.strip(" .")[-4:]:
        return _("question {number}", number=question.number)
    return _("question {number} ({name})", number=question.number, name=name)


def key_of(review: Review, figures: Figures) -> str:
    return f"question-{review.quiz.activity.row}-{review.figures.index(figures) + 1}"


def worst_first(found: list[Review]) -> list[Located]:
    shown = [(r, one) for r in found for one in r.figures if r.is_shown(one)]
    real = [(review, one) for review, one in shown if not one.question.draws]
    return sorted(real, key=lambda pair: pair[0].badness(pair[1]))


def overview(found: list[Review]) -> Exhibit:
    located = worst_first(found)
    flagged = [(review, one) for review, one in located if review.flag(one)]
    heading = _("Questions to look at")
    if not located:
        why = _("No question has marks for {count} or more students.", count=found[0].smallest)
        return Exhibit("questions", heading, why)
    if not flagged:
        fine = _(
            "No question stands out as wrongly keyed, very hard, very easy or telling little. "
            "Questions checked: {count}.",
            count=len(located),
        )
        is_small = max(one.n for _review, one in located) < _SMALL_CLASS
        few = is_small and _("With so few students, only a gross fault would show.")
        return Exhibit("questions", heading, formats.sentences(fine, few))
    keys = [
        _("{question} of {quiz}", question=named(one.question), quiz=formats.name(review.quiz.name))
        for review, one in flagged
        if one.question in review.wrong_keys
    ]
    sentence = formats.sentences(
        ngettext(
            "Of {checked} questions, {count} is worth a look.",
            "Of {checked} questions, {count} are worth a look.",
            len(flagged),
            checked=len(located),
        ),
        keys and _("The key may be wrong in {questions}.", questions=formats.listed(keys)),
    )
    rows = table((question_row(*pair) for pair in flagged), QUESTION_COLUMNS)
    shown = Table(rows.select("quiz", *_SHOWN), headings())
    return Exhibit("questions", heading, sentence, shown, terms=["discrimination"])


def wrong_key(review: Review, figures: Figures) -> str:
    option = review.wrong_keys[figures.question].option
    strong, _middle, weak = figures.thirds
    right = figures.question.right == 1
    if min(strong.sum(), weak.sum()) < review.smallest:
        return _("Students who did well on the other questions did badly on this one.")
    counts = {"strong": int(strong.sum()), "right": int((right & strong).sum())}
    if option:
        return _(
            "Of the {strong} students who did best on the other questions, {chose} answered "
            "“{option}”, which is marked wrong, and {right} got the mark.",
            chose=int((option.chosen & strong).sum()),
            option=option.text,
            **counts,
        )
    return _(
        "Of the {strong} students who did best on the other questions, {right} got it right, "
        "against {weak_right} of the {weak} who did worst.",
        weak_right=int((right & weak).sum()),
        weak=int(weak.sum()),
        **counts,
    )


def _remark(review: Review, figures: Figures) -> str | None:
    flag = review.flag(figures)
    if flag == "check_key":
        return formats.sentences(_("The key may be wrong."), wrong_key(review, figures))
    remarks = {
        "too_hard": _("It is very hard: check its wording, and whether the course has covered it."),
        "too_easy": _("Nearly everyone gets it right, so it checks little."),
        "weak": _("Strong and weak students do about equally well on it, so it may be unclear."),
    }
    return remarks.get(flag or "")


def question_exhibit(review: Review, figures: Figures) -> Exhibit:
    row = question_row(review, figures)
    text = row["text"] if row["text"] != row["question"] else None
    earned = _(
        "In all, {students} earned {share} of its marks (probably {low} to {high} in classes like "
        "this).",
        students=phrases.students(figures.n),
        share=formats.percent(row["facility"]),
        low=formats.percent(row["facility_low"]),
        high=formats.percent(row["facility_high"]),
    )
    again = row["facility_before"] is not None and _(
        "The {count} who tried again went from {before} to {after}.",
        count=row["retried"],
        before=formats.percent(row["facility_before"]),
        after=formats.percent(row["facility_after"]),
    )
    quoted = text and _("“{name}”", name=text)
    sentence = formats.sentences(quoted, _remark(review, figures), earned, again)
    heading = _("{quiz}: {question}", quiz=review.quiz.name, question=named(figures.question))
    options = list(option_rows(review, figures))
    shown = _options(options) if options else _thirds(review, figures)
    return Exhibit(key_of(review, figures), heading, sentence, *shown)


def _options(options: list[dict[str, Any]]) -> tuple[Table, Chart]:
    def name(option: dict[str, Any]) -> str:
        if option["option"] is None:
            return _("(other answers)")
        return _("Key: {option}", option=option["option"]) if option["right"] else option["option"]

    rows = table(
        (option | {"name": name(option)} for option in options),
        {"name": str, "count": int, "strong weak": float},
    )
    drawn = rows.head(_MOST_OPTIONS)
    if drawn["strong"].has_nulls() or drawn["weak"].has_nulls():
        counts = drawn.select("name", value="count", text=pl.col("count").cast(pl.String))
        chart = bars(counts, _("Students"), of=sum(drawn["count"]))
    else:
        sides = _("Strongest third"), _("Weakest third")
        shares = drawn.select("name", first="strong", second="weak")
        chart = paired_shares(shares, sides, _("Share who gave this answer"))
    return Table(rows, headings()), chart


def _thirds(review: Review, figures: Figures) -> tuple[Table | None, Chart | None]:
    names = _("Strongest third"), _("Middle third"), _("Weakest third")
    groups = (
        {"name": name, "attempts": int(group.sum()), "facility": share}
        for name, group in zip(names, figures.thirds, strict=True)
        if (share := figures.facility_of(group, review.smallest)) is not None
    )
    rows = table(groups, {"name": str, "attempts": int, "facility": float})
    if rows.height < 2:
        return None, None
    texts = pl.Series(map(formats.percent, rows["facility"]))
    drawn = rows.select("name", value=100 * pl.col("facility").clip(0), text=texts)
    shown = Table(rows, headings() | {"name": (_("Who"), "text")})
    return shown, bars(drawn, _("Share of the marks earned"), of=100)


def shared_mistake(review: Review, pair: Pair) -> str:
    first, second, rule = pair.first, pair.second, pair.rule
    counts = {
        "quiz": formats.name(review.quiz.name),
        "first": named(first.question),
        "second": named(second.question),
        "both": rule["count"],
        "count": rule["antecedent_count"],
    }
    if first.option and second.option:
        told = _(
            "In {quiz}, {both} of the {count} students who answered “{one}” to {first} also "
            "answered “{other}” to {second}.",
            one=first.option.text,
            other=second.option.text,
            **counts,
        )
    else:
        told = _(
            "In {quiz}, {both} of the {count} students who got {first} wrong also got {second} "
            "wrong.",
            **counts,
        )
    expected = formats.number(pair.expected)
    return formats.sentences(
        told, _("Their scores on the other questions would explain about {count}.", count=expected)
    )


def together_exhibit(together: pl.DataFrame) -> Exhibit:
    heading = _("Mistakes made together")
    if together.is_empty():
        none = _("No two mistakes go together more than the students' scores explain.")
        return Exhibit("together", heading, none)
    more = together.height > 1 and _("The table has all {count} such pairs.", count=together.height)
    sentence = formats.sentences(
        together["sentence"][0], _("One wrong idea may lie behind both."), more
    )
    numbers = pl.col("numbers").cast(pl.List(pl.String)).list.join(", ")
    rows = together.select(
        "quiz",
        pl.when(numbers != "").then(numbers),
        "questions",
        "count",
        "expected",
        "cosine",
        "lift",
    )
    columns = headings() | {
        "numbers": (_("No."), "text"),
        "questions": (_("Questions"), "text"),
        "count": (_("Students with both"), "count"),
        "expected": (_("Explained by their scores"), "count"),
    }
    return Exhibit("together", heading, sentence, Table(rows, columns), terms=["cosine", "lift"])


def quiz_exhibits(found: list[Review]) -> list[Exhibit]:
    """An exhibit for each quiz, and one for all that have a single question."""
    single = [review for review in found if len(review.figures) == 1]
    exhibits = [_quiz_exhibit(review) for review in found if len(review.figures) > 1]
    if not single:
        return exhibits
    rows = question_table(single).select("quiz", *_SHOWN[1:], "facility_before", "facility_after")
    sentence = _("For these, the other quizzes tell who is strong.")
    heading = _("Quizzes with one question")
    return [*exhibits, Exhibit("single", heading, sentence, Table(rows, headings()))]


def _quiz_exhibit(review: Review) -> Exhibit:
    row = quiz_row(review)
    taken = _("{students} finished it.", students=phrases.students(row["attempts"]))
    mean = row.get("mean") is not None and _(
        "They earned {share} of the marks.", share=formats.percent(row["mean"])
    )
    again = row.get("mean_before") is not None and _(
        "The {count} who tried again went from {before} to {after}.",
        count=row["retried"],
        before=formats.percent(row["mean_before"]),
        after=formats.percent(row["mean_after"]),
    )
    reliable = row["attempts"] >= _SMALL_CLASS and _reliability(row.get("alpha"))
    rows = question_table([review])
    return Exhibit(
        f"quiz-{review.quiz.activity.row}",
        review.quiz.name,
        formats.sentences(taken, mean, reliable, again),
        Table(rows.select(*_SHOWN, "facility_before", "facility_after"), headings()),
        terms=["discrimination"],
    )


def _reliability(alpha: float | None) -> str | None:
    if alpha is None:
        return None
    size = formats.number(alpha, 2)
    if alpha >= _RELIABLE:
        return _("Its score tells students apart well (alpha {alpha}).", alpha=size)
    if alpha >= _ROUGH:
        return _("Its score is only a rough guide to one student (alpha {alpha}).", alpha=size)
    return _("Its score says little about one student (alpha {alpha}).", alpha=size)


def notes(found: list[Review]) -> Iterator[str]:
    """What the files leave open, each with the quizzes that it holds for."""
    cases: dict[str, Callable[[Review], bool]] = {
        later(
            "{quizzes}: no key was given, so the answer of most strong students is taken as right. "
            "Add a row called “key” to the table, or a file with the columns “item” and “key”."
        ): lambda r: r.quiz.key_is_guessed,
        later(
            "{quizzes}: the responses and totals do not tell what each question is worth, so only "
            "choices of one option are marked, all alike. Add the quiz's Grades download."
        ): lambda r: r.quiz.lacks_maxima,
        later("{quizzes}: some questions have not been marked yet."): lambda r: (
            not r.quiz.lacks_maxima and any(not slot.n for slot in r.figures)
        ),
        later(
            "{quizzes}: the files do not name the questions, so one that is drawn at random stands "
            "for all that were drawn in its place. The Responses download with question text "
            "names them."
        ): lambda r: any(not (slot.about or slot.draws) for slot in r.quiz.slots),
        later(
            "{quizzes}: as in Moodle, the discrimination of a question that is drawn at random "
            "counts its own mark in the total, which flatters it. The remarks do not."
        ): lambda r: bool(r.quiz.drawn),
    }
    for template, holds in cases.items():
        if names := [review.quiz.name for review in found if holds(review)]:
            yield _(template, quizzes=formats.names(names))
