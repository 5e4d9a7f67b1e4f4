"""Every threshold of the analyses, each in one place. Fractions keep comparisons exact."""

from fractions import Fraction

MIN_GROUP = 5  # no mark statistics for, and no rule from, fewer students
SIGNIFICANCE = 0.05
MIN_CONFIDENCE = 0.8
MAX_LENGTH = 3
MAX_RULES = 10_000  # listed unless the user asks for all, or for another number
MAX_RULE_MEGABYTES = 200  # of counts; each rule's sentence takes several times as much
MAX_PAIRS = 2_000  # surveyed in the report
COSINE_PASSES = Fraction(65, 100)
LIFT_PASSES = Fraction(105, 100)
BORDERLINE = Fraction(5, 100)
LIFT_ALONE_NEEDS = 30  # students with the left side
STRONG_STEP = Fraction(80, 100)
TREND_LOCAL = Fraction(75, 100)
TREND_GLOBAL = Fraction(70, 100)
SHORTEST_SERIES = 3
STEADY_WITHIN = 0.15  # fitted change over a series, as a share of its mean use
TERM_WEEK = 0.15  # the term spans the weeks with this share of the busiest week's students
TERM_BREAK_DAYS = 70  # a longer lull ends the term
REGULAR_FROM = 0.75  # of the term's busy weeks
SHORTEST_TERM = 4  # weeks; with fewer, nobody can be said to have stopped
PATH_LENGTH = 3
MAX_FINDINGS = 10
ALPHAS = (0.1, 0.3, 0.5, 0.9, 1.1, 1.3)  # the paper's
DECIDES_ABOVE = 0.5  # entropy is symmetric, so a rule that never holds would otherwise win
FUZZY_SUPPORT = 0.02
OF_RAREST_OUTCOME = 0.25  # the minimum count never asks for more of it than this
MOST_LABELS_FOR_PAIRS = 400  # with more, a rule has one condition
MOST_FUZZY_RULES = 30
FEWEST_FUZZY_RULES = 5  # a shorter list is filled up with rules that may be chance
RULES_PER_ITEM = 2
SHUFFLES = 999
# Below the 5% that is promised, so that the promise also holds in a few dozen trials.
FUZZY_CHANCE = 0.02
FOLDS = 10
SET_COVERS = 0.9  # of the students, for 0/1 columns to be taken as one column's values

SQL_ROWS = 100_000
SQL_SECONDS = 30.0
