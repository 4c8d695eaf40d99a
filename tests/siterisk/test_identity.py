from hypothesis import given
from hypothesis import strategies as st

from siterisk.schema import RecordField, RecordSchema
from siterisk.tables.identity import row_identities
from siterisk.tables.table import Table

FIELDS = [RecordField(name="task", type="category"), RecordField(name="height", type="number")]
RECORDS = st.lists(
    st.fixed_dictionaries({"task": st.sampled_from("abc"), "height": st.integers(0, 2)}), min_size=1
)


def identities(records, fields=FIELDS, id_column=None):
    schema = RecordSchema(fields=fields, id=id_column)
    return row_identities(schema, Table.from_records(records, ())).tolist()


@given(RECORDS, RECORDS)
def test_a_row_keeps_its_identity_as_the_data_grows(old, new):
    assert identities(old + new)[: len(old)] == identities(old)
    assert set(identities(old)) <= set(identities(new + old))


@given(RECORDS)
def test_spelling_column_order_and_target_change_no_identity(records):
    respelt = [
        {"HEIGHT": f"{one['height']}.0", "Task": f" {one['task'].upper()}", "severity": "fatal"}
        for one in records
    ]
    assert identities(respelt, FIELDS[::-1]) == identities(records)


def test_the_id_alone_decides_where_there_is_one():
    records = [{"task": task, "height": 1, "case": case} for task, case in ("a1", "b1", "a2")]
    first, same_case, other_case = identities(records, id_column="case")
    assert first == same_case != other_case


def test_the_hash_is_that_of_stored_bundles():
    assert identities([{"task": "a", "height": 1}]) == [951889089193931511]
