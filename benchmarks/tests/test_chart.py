"""The chart says what a run printed."""

from xml.etree import ElementTree

import pytest

from benchmarks import chart, report
from benchmarks.figures import Figures, Sample
from benchmarks.systems.load import CONCURRENT_RATE, SERIAL_RATE


def test_bars_share_one_scale_and_ours_come_first():
    figures = Figures()
    for subject, serial, concurrent in (("a <peer>", 2000, 100), ("wkflow", 1000, 500)):
        figures.add([Sample(SERIAL_RATE, subject, serial)])
        figures.add([Sample(CONCURRENT_RATE, subject, concurrent)])

    drawn = chart.draw(report.figures(figures, [SERIAL_RATE, CONCURRENT_RATE]))

    svg = ElementTree.fromstring(drawn)
    _, *bars = svg.findall("{*}rect")
    assert [float(bar.get("width")) for bar in bars] == [100, 50, 200, 10]
    labels = [text.text for text in svg.findall("{*}text")[2:]]
    assert labels == ["wkflow", "1,000", "500", "a <peer>", "2,000", "100"]


def test_a_missing_table_is_named():
    with pytest.raises(ValueError, match=SERIAL_RATE):
        chart.draw("")
