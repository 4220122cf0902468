"""Grafana's dashboards. `python -m deploy.grafana` writes dashboards/*.json from boards.py."""
