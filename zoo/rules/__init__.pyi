from .files import load_rules as load_rules
from .files import save_rules as save_rules
from .intervals import rule_intervals as rule_intervals
from .mining import association_rules as association_rules
from .mining import frequent_itemsets as frequent_itemsets
from .plot import plot_rules as plot_rules
from .redundancy import drop_redundant_rules as drop_redundant_rules
from .stopping import SearchTooLargeError as SearchTooLargeError
