"""Experts' labels, from requests and from spreadsheets."""
