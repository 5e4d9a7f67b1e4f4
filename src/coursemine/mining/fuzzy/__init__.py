"""Rules over memberships from 0 to 1, and Rényi's entropy. Knows nothing of courses.

Only the minimum and Łukasiewicz t-norms on graded cells need a compiled kernel.
"""

from coursemine.mining.fuzzy.entropy import renyi
from coursemine.mining.fuzzy.memberships import Memberships
from coursemine.mining.fuzzy.partition import Partition
from coursemine.mining.fuzzy.rules import fuzzy_itemsets, fuzzy_rules

__all__ = ["Memberships", "Partition", "fuzzy_itemsets", "fuzzy_rules", "renyi"]
