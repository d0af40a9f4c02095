"""Logs in which something changed on a known day, and `explain` run on them from the config up."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from monitor.analysis import explain
from monitor.analysis.finding import Scope
from monitor.analysis.inquiry import Inquiry
from monitor.config import Frame, config_from

FIRST_DAY = pd.Timestamp("2026-01-01", tz="UTC")
DAYS, CHANGE = 70, 55
THRESHOLD = 0.5
_ROLES = {"weight": "weight", "version": "version", "card": "cluster", "label_time": "label_time", "said": "predicted"}


def day(number):
    return FIRST_DAY + pd.Timedelta(days=number)


def micros(time):
    return None if time is None else time.value // 1000


def day_of(text):
    return (pd.Timestamp(text) - FIRST_DAY) / pd.Timedelta(days=1)


def model_of(table, **settings):
    keys = {"frame": Frame(table), "time": "ts", "score": "score", "label": "label"}
    keys |= {key: column for column, key in _ROLES.items() if column in table}
    model = {"predictions": keys, "threshold": None if "said" in table else THRESHOLD} | settings
    return config_from({"models": {"m": model}}, Path()).models["m"]


def end_of(table):
    return micros(table.ts.max().ceil("h"))


def explained(table, columns=(), start=None, end=None, asked=None, **settings):
    scope = Scope(start=micros(start), end=micros(end), **asked or {})
    return Inquiry.of(model_of(table, **settings), end_of(table), scope).answer(explain.analyse, columns)


def kinds(finding):
    return [cause["kind"] for cause in finding.data["causes"]]


class Story:
    """A model with a recall of about 88%. Each method gives its log with one thing changed from day CHANGE on."""

    def __init__(self, seed, rows=400, days=DAYS):
        self.random = random = np.random.default_rng(seed)
        count = rows * days
        self.day = np.sort(random.uniform(0, days, count))
        self.later, self.is_case = self.day >= CHANGE, random.random(count) < 0.1
        self.columns = {
            "region": random.choice(["eu", "us", "asia", "latam"], count),
            "channel": random.choice(["web", "app", "store"], count),
            "amount": random.lognormal(4, 1, count).round(2),
        }
        self.noise = random.normal(size=count)

    def log(self, harder=0.0, lower=0.0, **columns):
        """`harder` lowers the scores of cases, and `lower` those of all rows, in standard deviations."""
        score = expit(2 * (self.noise + (3 - harder) * self.is_case - 1.8 - lower))
        time = FIRST_DAY + pd.to_timedelta(np.round(self.day * 86_400), "s")
        return pd.DataFrame({"ts": time, "score": score, "label": self.is_case * 1, **self.columns, **columns})

    def healthy(self):
        return self.log()

    def cards(self):
        """Cases come in threes that share a score."""
        cases = np.flatnonzero(self.is_case)
        self.noise[cases] = self.noise[cases[np.arange(len(cases)) // 3 * 3]]
        return self.log()

    def rings(self):
        """Once a week, an hour of nothing but cases from one region, which share a score."""
        for start in self.random.uniform(0, 7, DAYS // 7) + np.arange(DAYS // 7) * 7:
            ring = np.arange(50) + min(self.day.searchsorted(start), len(self.day) - 50)
            self.day[ring], self.is_case[ring], self.noise[ring] = self.day[ring[0]], True, self.noise[ring[0]]
            self.columns["region"][ring] = self.columns["region"][ring[0]]
        self.later = self.day >= CHANGE
        return self.log()

    def uneven_days(self):
        """A day's recall has a standard deviation of about 6 points, and each region has days of its own besides."""
        whole, region = self.day.astype(int), pd.factorize(self.columns["region"])[0]
        return self.log(
            self.random.normal(0, 0.25, DAYS)[whole] + self.random.normal(0, 0.25, (DAYS, 4))[whole, region]
        )

    def weak_weekends(self):
        return self.log(0.5 * (self.day % 7 >= 5) + 0.5 * (self.day % 1 < 0.25))

    def weak_spot(self):
        return self.log(1.0 * (self.columns["region"] == "eu"))

    def version(self):
        return self.log(lower=1.0 * self.later, version=np.where(self.later, "v2", "v1"))

    def canary(self):
        is_new = self.later & (self.random.random(len(self.day)) < 0.3)
        return self.log(1.5 * is_new, version=np.where(is_new, "v2", "v1"))

    def threshold(self):
        """The log has the decisions, and the config says nothing of it."""
        table = self.log()
        return table.assign(said=(table.score >= np.where(self.later, 0.85, THRESHOLD)) * 1)

    def segment(self):
        return self.log(1.8 * (self.later & (self.columns["region"] == "eu")))

    def mix(self):
        is_hard = self.random.random(len(self.day)) < np.where(self.later, 0.45, 0.15)
        return self.log(1.6 * is_hard, customer=np.where(is_hard, "new", "known"))

    def mix_behind_inputs(self):
        """The hard cases also have lower values of two inputs, from which the score is made."""
        is_hard = self.random.random(len(self.day)) < np.where(self.later, 0.45, 0.1)
        first, second = self.random.normal(size=(2, len(self.day)))
        self.noise, signal = (first + second) / np.sqrt(2), (3 - 1.6 * is_hard) * self.is_case / np.sqrt(2)
        customer = np.where(is_hard, "new", "known")
        return self.log(1.6 * is_hard, customer=customer, risk=first + signal, velocity=second + signal)

    def everywhere(self):
        return self.log(1.0 * self.later)


def labelled_late(table, days, hits_after=None):
    """Labels take so many days. Those of flagged rows may come sooner."""
    delay = np.where(table.score >= THRESHOLD, days if hits_after is None else hits_after, days)
    return table.assign(label_time=table.ts + pd.to_timedelta(delay, "D"))
