"""The peer of `wavemine mine`: polars group-by summaries, then a forest.

python -m benchmarks.summary_forest IN.parquet OUT.csv
"""

import sys
from itertools import combinations

import polars as pl
from sklearn.ensemble import RandomForestClassifier

table = (
    pl.scan_parquet(sys.argv[1]) if sys.argv[1].endswith("parquet") else pl.scan_csv(sys.argv[1])
)
names = table.drop("id", "label").collect_schema().names()
values = pl.col(names)
summaries = [
    getattr(values, name)().name.suffix(name) for name in ("mean", "std", "min", "max")
] + [values.quantile(level).name.suffix(str(level)) for level in (0.05, 0.25, 0.5, 0.75, 0.95)]
correlations = [pl.corr(a, b).alias(f"{a} {b}") for a, b in combinations(names[:20], 2)]
clouds = table.group_by("id").agg(pl.first("label"), *summaries, *correlations).collect()

known = clouds.drop_nulls("label")
forest = RandomForestClassifier(300, class_weight="balanced", n_jobs=-1, random_state=0)
forest.fit(known.drop("id", "label").to_numpy(), known["label"].to_numpy())
predicted = forest.predict(clouds.drop("id", "label").to_numpy())
clouds.select("id", predicted=pl.Series(predicted.tolist())).write_csv(sys.argv[2])
