import pickle

import pandas as pd
from pyarrow.parquet import ParquetFile

from electorate.cluster.store.tables import LongTable, ParquetTables


def test_batches_are_changed_one_at_a_time_and_read_back_as_one_table():
    table, seen = LongTable(), []
    table.append(pd.DataFrame({"id": ["a", "b"], "x": [1.5, 2.0]}, index=[7, 3]))
    # On its own, this batch would have other types.
    table.append(pd.DataFrame({"id": [None], "x": [3]}))

    def doubled(batch):
        seen.append(len(batch))
        return batch.assign(x=2 * batch["x"])

    tables = ParquetTables({}, {"long": table.changed(doubled)})
    assert (seen, tables.rows, tables.long) == ([2, 1], {"long": 3}, ["long"])
    assert ParquetFile(tables.files["long"].opened()).num_row_groups == 2
    pd.testing.assert_frame_equal(
        tables["long"], pd.DataFrame({"id": ["a", "b", None], "x": [3.0, 4.0, 6.0]})
    )


def test_it_travels_between_processes():
    table = LongTable()
    table.append(pd.DataFrame({"value": [1, 2]}))
    pickle.dumps(table)
    arrived = pickle.loads(pickle.dumps(table)).changed(lambda frame: frame * 2)
    assert ParquetTables({}, {"long": arrived})["long"]["value"].tolist() == [2, 4]
