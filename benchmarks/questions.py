"""How fast `questions` is, how often it is wrong by chance, and what it finds.

python -m benchmarks.questions speed
python -m benchmarks.questions chance
"""

import statistics
import sys
import time

import numpy as np
import polars as pl

import coursemine as cm
from tests import quizzes

RUNS = 5
# Students, questions, and the quizzes that are simulated.
SIZES = [
    (25, 10, 400),
    (60, 10, 400),
    (60, 30, 200),
    (200, 20, 200),
    (2000, 6, 100),
    (2000, 20, 100),
]
MODELS = {
    "usual": {},
    "no guessing, steep": {"slopes": (1.5, 3.5), "guessing": 0},
    "flat": {"slopes": (0, 0.8)},
}


def speed() -> None:
    print(
        "| students | quizzes | first call | later calls | with its text |\n|--:|--:|--:|--:|--:|"
    )
    for students, count in ((2000, 30), (20_000, 30)):
        random = np.random.default_rng(1)
        ability = random.normal(size=students)
        made = [quizzes.choices(random, students, 20, ability=ability) for _ in range(count)]
        made[0] = quizzes.with_misconception(random, quizzes.with_wrong_key(made[0], 5), [2, 6])
        data = quizzes.course(made).data
        times, whole = [], []
        for _ in range(RUNS + 1):
            start = time.perf_counter()
            result = cm.Course(data).questions()
            times.append(time.perf_counter() - start)
            result.to_text()
            whole.append(time.perf_counter() - start)
        assert result.rows.height == 20 * count
        later, text = statistics.median(times[1:]), statistics.median(whole[1:])
        print(f"| {students} | {count} | {times[0]:.2f} s | {later:.2f} s | {text:.2f} s |")


def chance() -> None:
    print(f"| students | questions | {' | '.join(MODELS)} | wrong key found | mistake found |")
    print("|--:" * (len(MODELS) + 4) + "|")
    for students, questions, count in SIZES:
        random = np.random.default_rng(students + questions)
        shares = []
        for model in MODELS.values():
            made = [quizzes.choices(random, students, questions, **model) for _ in range(count)]
            result = quizzes.course(made).questions()
            accused = {*result.rows.filter(flag="check_key")["quiz"], *result.together["quiz"]}
            shares.append(len(accused) / count)
        made = [quizzes.choices(random, students, questions) for _ in range(count)]
        keyed = quizzes.course([quizzes.with_wrong_key(one.copy(), 0) for one in made]).questions()
        shares.append(keyed.rows.filter(flag="check_key", number=1).height / count)
        shared = quizzes.course([quizzes.with_misconception(random, one, [0, 1]) for one in made])
        shares.append(
            shared.questions().together.filter(pl.col("numbers") == [1, 2]).height / count
        )
        print(f"| {students} | {questions} | " + " | ".join(f"{s:.1%}" for s in shares) + " |")


if __name__ == "__main__":
    {"speed": speed, "chance": chance}[sys.argv[1]]()
