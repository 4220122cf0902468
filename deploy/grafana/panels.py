"""The few kinds of panel that the dashboards use, on Grafana's own SDK."""

from collections.abc import Mapping
from string import ascii_uppercase
from typing import Any

from grafana_foundation_sdk.builders import common as build_common
from grafana_foundation_sdk.builders import dashboard as build
from grafana_foundation_sdk.builders import heatmap, prometheus, stat, timeseries
from grafana_foundation_sdk.models import common, dashboard
from grafana_foundation_sdk.models.heatmap import HeatmapColorMode
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = dashboard.DataSourceRef(type_val="prometheus", uid="${source}")
_VERDICT_COLOURS = {"live": "green", "spoof": "red", "undecided": "orange"}


def board(name: str, title: str) -> build.Dashboard:
    others = build.DashboardLink("Livegate").type(dashboard.DashboardLinkType.DASHBOARDS).tags(["livegate"])
    return (
        build.Dashboard(f"Livegate: {title}")
        .uid(f"livegate-{name}")
        .tags(["livegate"])
        .time("now-1h", "now")
        .refresh("30s")
        .tooltip(dashboard.DashboardCursorSync.CROSSHAIR)
        .link(others.keep_time(True))
        .with_variable(build.DatasourceVariable("source").label("Prometheus").type("prometheus"))
    )


def number(title: str, query: str, unit: str = "short", bad_from: float | None = None, legend: str = "") -> stat.Panel:
    """With `legend`, it shows that text and not the value."""
    steps = [dashboard.Threshold(None, "text" if bad_from is None else "green")]
    steps += [] if bad_from is None else [dashboard.Threshold(bad_from, "red")]
    return (
        stat.Panel()
        .title(title)
        .datasource(SOURCE)
        .with_target(_query(query, legend).instant())
        .unit(unit)
        .thresholds(build.ThresholdsConfig().mode(dashboard.ThresholdsMode.ABSOLUTE).steps(steps))
        .reduce_options(build_common.ReduceDataOptions().calcs(["lastNotNull"]))
        .text_mode(common.BigValueTextMode.NAME if legend else common.BigValueTextMode.VALUE)
        .graph_mode(common.BigValueGraphMode.NONE)
        .span(4)
        .height(4)
    )


def graph(title: str, queries: Mapping[str, str], unit: str = "short", about: str = "") -> timeseries.Panel:
    """`queries` is by legend."""
    legend_below = build_common.VizLegendOptions().show_legend(True).display_mode(common.LegendDisplayMode.LIST)
    panel = timeseries.Panel().title(title).description(about).datasource(SOURCE).unit(unit).legend(legend_below)
    for letter, (legend, query) in zip(ascii_uppercase, queries.items(), strict=False):
        panel.with_target(_query(query, legend).ref_id(letter))
    if "{{verdict}}" in queries:
        for verdict, colour in _VERDICT_COLOURS.items():
            fixed: Any = {"mode": "fixed", "fixedColor": colour}
            panel.override_by_name(verdict, [dashboard.DynamicConfigValue("color", fixed)])
    return panel.axis_soft_min(0).fill_opacity(10).span(8).height(8)


def distribution(title: str, buckets: str, about: str) -> heatmap.Panel:
    query = _query(f"sum by (le) (increase({buckets}[$__rate_interval]))", "{{le}}").format(PromQueryFormat.HEATMAP)
    colours = heatmap.HeatmapColorOptions().mode(HeatmapColorMode.SCHEME).scheme("Blues").steps(32)
    panel = heatmap.Panel().title(title).description(about).datasource(SOURCE).with_target(query)
    return panel.calculate(False).color(colours).max_data_points(60).span(8).height(8)


def _query(expression: str, legend: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id("A").expr(expression).legend_format(legend).range()
