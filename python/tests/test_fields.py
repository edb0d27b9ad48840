"""The reader of JSON objects that the runner and the suite share."""

import pytest

from wkflow._core.fields import Fields


@pytest.mark.parametrize(("written", "read"), [(5.0, 5), (float(2**63), 2**63 - 1), (None, None)])
def test_a_number_may_have_been_a_double(written, read):
    assert Fields({"at": written}, "it").number("at", None) == read


@pytest.mark.parametrize("written", [5.5, -1, True, "5", 2**64, float("nan"), float("inf")])
def test_a_number_must_be_whole_and_in_range(written):
    with pytest.raises(ValueError, match='"at" must be a whole number'):
        Fields({"at": written}, "it").number("at")
