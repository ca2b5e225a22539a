"""The public pools, read as `labeler simulate` reads them when given only the label column."""

from functools import lru_cache
from pathlib import Path

from labeler.cli.studies.simulate import truth_of
from labeler.pools.labels.labeled import read_labeled_pool
from labeler.pools.options import ReadOptions
from labeler.progress import silent
from labeler.sampling.graph.spec import GraphSpec
from labeler.studies.simulation.runs import Truth
from labeler.topology.settings import TopologySettings

TEXTS = ("banking77", "trec", "tweet_emotion", "sentiment_german")
TABLES = ("satimage", "letter", "adult", "mammography")
POOLS = (*TEXTS, *TABLES, "cifar10")


@lru_cache(maxsize=1)
def known(data: Path, pool: str) -> Truth:
    file, column = (f"{pool}.npz", "y") if pool == "cifar10" else (f"{pool}.csv", "label")
    read = read_labeled_pool(data / "pools" / file, ReadOptions(label_column=column), None, silent)
    return truth_of(*read, GraphSpec(), TopologySettings())
