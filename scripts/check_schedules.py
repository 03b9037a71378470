"""Compares `talaria cron preview` with cronsim over generated expressions, zones and changeover days.

    python3 -m venv venv && venv/bin/pip install cronsim tzdata
    venv/bin/python scripts/check_schedules.py target/release/talaria [CASES]
"""

import itertools
import os
import random
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

ZONES = (
    "UTC Europe/Berlin Europe/London America/New_York America/Santiago America/Havana Australia/Sydney "
    "Australia/Lord_Howe Asia/Kolkata Asia/Kathmandu Pacific/Chatham Africa/Cairo"
).split()
WEEKDAYS = "SUN MON TUE WED THU FRI SAT".split()
MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()
RUNS = 8


def field(rng: random.Random, low: int, high: int, wild: float, names: list[str] | None = None) -> str:
    first, last = sorted(rng.sample(range(low, high + 1), 2))
    step = rng.randint(2, max(2, (high - low) // 2))
    forms = [f"{first}", f"{first}", f"{first},{last}", f"{first}-{last}", f"*/{step}", f"{first}-{last}/{step}"]
    if names and last - low < len(names):
        forms += [names[first - low], f"{names[first - low]}-{names[last - low]}"]
    return "*" if rng.random() < wild else rng.choice(forms)


def expression(rng: random.Random) -> str:
    # Clocks change in the small hours.
    hour = field(rng, 0, rng.choice([3, 23]), 0.2)
    days = [field(rng, 1, 31, 0.75), field(rng, 1, 12, 0.85, MONTHS), field(rng, 0, 7, 0.7, WEEKDAYS)]
    return " ".join([field(rng, 0, 59, 0.05), hour, *days])


def changeovers(zone: ZoneInfo) -> list[datetime]:
    hours = [datetime(2027, 1, 1, tzinfo=UTC) + timedelta(hours=n) for n in range(2 * 8760)]
    pairs = itertools.pairwise(hours)
    return [b for a, b in pairs if a.astimezone(zone).utcoffset() != b.astimezone(zone).utcoffset()] or hours[::1000]


def theirs(written: str, start: datetime) -> list[datetime]:
    try:
        return [run.astimezone(UTC) for run in itertools.islice(CronSim(written, start), RUNS)]
    except CronSimError:
        return []


def ours(program: str, home: str, written: str, zone: str, start: datetime) -> list[datetime]:
    words = [program, "cron", "preview", written, "--timezone", zone, "--from", start.isoformat(), "-n", str(RUNS)]
    printed = subprocess.run(words, capture_output=True, text=True, env={**os.environ, "TALARIA_HOME": home}).stdout
    return [datetime.fromisoformat(line.split(" ", 1)[1]).astimezone(UTC) for line in printed.splitlines()]


def by_the_minute(written: str, zone: ZoneInfo, start: datetime, end: datetime) -> list[datetime]:
    """Settles a disagreement by trying each minute. cronsim, kept away from zones, says which clock times match."""
    wall = [(start + timedelta(minutes=n)).astimezone(zone) for n in range(int((end - start).total_seconds()) // 60 + 1)]
    naive = [time.replace(tzinfo=None) for time in wall]
    matching = set(itertools.takewhile(lambda time: time <= max(naive), CronSim(written, min(naive) - timedelta(minutes=1))))
    is_fixed, runs = not any(part.startswith("*") for part in written.split()[:2]), []
    for before, time, aware in zip(naive, naive[1:], wall[1:]):
        jumped_over = [before + timedelta(minutes=n) for n in range(1, int((time - before).total_seconds()) // 60)]
        if (time in matching and not (is_fixed and aware.fold)) or (is_fixed and matching.intersection(jumped_over)):
            runs.append(aware.astimezone(UTC))
    return runs


def main(program: str, cases: int) -> int:
    rng, days, settled, wrong = random.Random(7), {zone: changeovers(ZoneInfo(zone)) for zone in ZONES}, 0, 0
    with tempfile.TemporaryDirectory() as home:
        for _ in range(cases):
            written, zone = expression(rng), rng.choice(ZONES)
            start = rng.choice(days[zone]) - timedelta(minutes=rng.randint(-90, rng.choice([180, 3000])))
            expected, got = theirs(written, start.astimezone(ZoneInfo(zone))), ours(program, home, written, zone, start)
            if expected == got:
                continue
            is_right = bool(got) and by_the_minute(written, ZoneInfo(zone), start, got[-1]) == got
            settled, wrong = settled + is_right, wrong + (not is_right)
            at = next(pair for pair in itertools.zip_longest(expected, got) if pair[0] != pair[1])
            shown = [run and run.astimezone(ZoneInfo(zone)).isoformat() for run in at]
            print(f"{'' if is_right else 'WRONG '}{written!r}, {zone}, {start}: cronsim {shown[0]}, ours {shown[1]}")
    print(f"{cases - settled - wrong} of {cases} agree. Trying each minute bears out talaria in {settled}, not in {wrong}.")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 5000))
