"""Random panels, and the ways in which people save them. Each writer returns keywords of `read`."""

import bz2
import json
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat

AGREE = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]
PEOPLE = ["Ana", "Bo", "Cy", "Di", "Eli", "Flo", "Gus", "Hal", "Ivo", "José", "Kim", "Lu, Jr"]


def panel(seed):
    """Return answers from 1 to 5 by wave and agent, with gaps for odd seeds."""
    rng = np.random.default_rng(seed)
    waves, count = rng.integers(14, 30), rng.integers(5, 13)
    agents = PEOPLE[:count] if seed % 3 else np.sort(rng.choice(900, count, replace=False) + 1)
    table = pd.DataFrame(rng.integers(1, 6, (waves, count)), range(1, waves + 1), agents, float)
    gaps = rng.random(table.shape) < 0.08 * (seed % 2)
    return table.mask(gaps).rename_axis(index="time", columns="agent")


def long(table):
    return table.melt(value_name="opinion", ignore_index=False).reset_index()


def dated(table, step="D", within=(0, 1), start="2024-02-26"):
    """Return the long table with each answer some seconds into its wave."""
    rows = long(table).sort_values("time", kind="stable", ignore_index=True)
    late = np.random.default_rng(len(rows)).integers(*within, len(rows))
    waves = pd.date_range(start, periods=len(table), freq=step)
    return rows.assign(time=waves[rows["time"] - 1] + pd.to_timedelta(late, "s"))


def daytime(table, step="D"):
    return dated(table, step, (8 * 3600, 22 * 3600))


def by_person(table, name):
    return table.T.rename(columns=name).rename_axis(index="id", columns=None)


def words(table, scale):
    return long(table).assign(opinion=lambda rows: rows["opinion"].map(dict(enumerate(scale, 1))))


def saved(frame, path, **keywords):
    frame.to_csv(path, index=False)
    return keywords


def with_code(code):
    def write(table, path):
        return saved(long(table).fillna(code), path)

    return write


def spelled(spelling, zone=None, step="D"):
    def write(table, path):
        rows = daytime(table, step)
        times = rows["time"].dt.tz_localize(zone).dt.strftime(spelling)
        return saved(rows.assign(time=times), path)

    return write


def unix(per_second, zone="UTC"):
    def write(table, path):
        rows = daytime(table)
        since = rows["time"].dt.tz_localize(zone) - pd.Timestamp(0, tz="UTC")
        return saved(rows.assign(time=since // pd.Timedelta("1s") * per_second), path)

    return write


def beeps(table, path):
    rows = dated(table, within=(0, 1500))
    wave = (rows["time"] - rows["time"].min().normalize()).dt.days
    rows["time"] += pd.to_timedelta(wave // 3 - wave, "D") + pd.to_timedelta(9 + wave % 3 * 4, "h")
    return saved(rows, path)


def date_and_time(table, path):
    rows = dated(table, "8h", start="2024-02-26 07:30")
    days, clock = rows["time"].dt.strftime("%d.%m.%Y"), rows["time"].dt.strftime("%I:%M %p")
    return saved(rows.assign(Date=days, time=clock), path)


def year_and_month(table, path):
    rows = dated(table, "MS")
    months = rows["time"].dt.strftime("%b" if len(table) % 2 else "%m")
    return saved(rows.assign(year=rows["time"].dt.year, month=months).drop(columns="time"), path)


def day_and_beep(table, path):
    rows = long(table)
    day, beep = np.divmod(rows.pop("time") - 1, 4)
    return saved(rows.assign(d=day + 1, prompt=beep + 1), path, time=["d", "prompt"])


def qualtrics(table, path, labels=2):
    rows = daytime(table, "7D").set_axis(["RecordedDate", "Q2", "Q1"], axis=1).assign(Progress=100)
    top = [["Date", "Name", "How much,\nin all?", "Progress"]]
    top += [[json.dumps({"ImportId": name}) for name in rows]]
    both = pd.concat([pd.DataFrame(top[:labels], columns=rows.columns), rows])
    (both.to_csv if labels == 2 else both.to_excel)(path.with_suffix(".xlsx"), index=False)
    path.with_suffix(".xlsx").rename(path)
    return {"agent": "Q2", "opinion": "Q1"}


def survey_monkey(table, path):
    rows = daytime(table, "7D").assign(
        opinion=lambda r: r["opinion"].map(dict(enumerate(AGREE, 1)))
    )
    rows = rows.assign(time=rows["time"].dt.strftime("%m/%d/%Y %I:%M:%S %p"), other=3)
    top = "Respondent ID,End Date,Who,Rate these,\n,,Open-Ended Response,Bus,Tram\n"
    path.write_text(top + rows.set_axis(rows.index + 9000).to_csv(header=False), "utf-8")
    return {"time": "End Date", "agent": "Who", "opinion": "Rate these"}


def redcap(table, path):
    rows = long(table).dropna()
    events = {k: f"month_{3 * (k - 1)}" for k in table.index} | {1: "enrolment", len(table): "exit"}
    arm = rows["agent"].factorize()[0] % 2 + 1
    rows["time"] = rows["time"].map(events) + [f"_arm_{k}" for k in arm]
    return saved(rows.set_axis(["redcap_event_name", "record_id", "mood"], axis=1), path)


def ordered_by_hand(table, path):
    names = [f"visit {chr(122 - k)}" for k in range(26)] + list("abcd")
    rows = long(table).assign(time=lambda r: np.array(names)[r["time"] - 1])
    return saved(rows.sort_values(["agent", "time"]), path, order=names)


def sent_twice(table, path):
    rows = daytime(table, "7D")
    again = rows.sample(frac=0.08, random_state=0)
    return saved(pd.concat([rows, again.assign(time=again["time"] + pd.Timedelta("40s"))]), path)


def beside_others(name, other, opinion):
    def write(table, path):
        both = by_person(table, name).join(by_person(table * 0 + 2, other)).assign(age=40, town="x")
        return saved(both.reset_index(), path, opinion=opinion)

    return write


def r_table(table, path, **settings):
    rows = long(table).set_axis(np.arange(table.size).astype(str))
    rows.to_csv(path, index_label=False, na_rep="NA", **settings)


def counted(name, start):
    def write(table, path):
        wide = table.reset_index()
        wide.insert(0, name, np.arange(len(wide)) + start)
        return saved(wide, path)

    return write


def labelled(write, ids):
    def save(table, path):
        rows, labels = long(table), {"opinion": dict(enumerate(AGREE, 1)) | {6: "Don't know"}}
        rows["opinion"] = rows["opinion"].fillna(6).astype(int)
        if ids:
            codes, names = rows["agent"].factorize()
            rows["agent"], labels["agent"] = codes, dict(enumerate(names.astype(str)))
        write(rows, str(path), variable_value_labels=labels)

    return save


def declared_missing(table, path):
    wide = by_person(table, "trust{}".format).fillna(0).reset_index()
    pyreadstat.write_sav(wide, str(path), missing_ranges={name: [0] for name in wide.columns[1:]})


def nested_json(table, path):
    rows = daytime(table).dropna().itertuples(index=False)
    posts = [
        {"created_at": f"{t:%a %b %d %H:%M:%S +0000 %Y}", "user": {"id": a}, "x": x}
        for t, a, x in rows
    ]
    path.write_text("\n".join(map(json.dumps, posts)))
    return {"agent": "user.id"}


def zipped(table, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("study/README.txt", "A panel")
        archive.writestr("__MACOSX/study/._panel.csv", "\0\0")
        archive.writestr("study/panel.csv", table.to_csv(sep=";", decimal=","))


def arrow(kind):
    def write(table, path):
        rows = dated(table)
        rows["opinion"] = [None if x != x else Decimal(f"{x:.3f}") for x in rows["opinion"]]
        rows["time"] = (
            rows["time"].astype(pd.ArrowDtype(pa.timestamp("ns"))).astype(pd.ArrowDtype(kind))
        )
        rows.to_parquet(path)

    return write


def stored_order(table, path):
    steps = ["awful", "meh", "fine", "nice", "superb"]
    kind = pd.CategoricalDtype([*steps, "Refused"], ordered=True)
    words(table, steps).fillna("Refused").astype({"opinion": kind}).to_parquet(path)


def workbook(table, path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        dated(table).astype({"opinion": object}).fillna("#DIV/0!").to_excel(
            book, startrow=2, startcol=1, index=False
        )


def in_encoding(encoding, /, **keywords):
    def write(table, path):
        table.to_csv(path, encoding=encoding)
        return keywords

    return write


LIKELY = ["Very unlikely", "Somewhat unlikely", "Neutral", "Somewhat likely", "Very likely"]
WRITERS = {
    "long": lambda table, path: saved(long(table).sample(frac=1, random_state=0), path),
    "wide": lambda table, path: table.to_csv(path),
    "remarks": lambda table, path: table.assign(Remarks="checked").to_csv(path),
    "code 99": with_code(99),
    "code -9": with_code(-9),
    "code -999": with_code(-999),
    "agreement": lambda table, path: saved(words(table, AGREE).fillna("Prefer not to say"), path),
    "likelihood": lambda table, path: saved(words(table, LIKELY), path),
    "frequency": lambda t, path: saved(
        words(t, ["never", "Rarely", "Sometimes", "Often", "ALWAYS"]), path
    ),
    "numbered words": lambda t, path: saved(
        words(t, ["1 - Not at all", "2", "3", "4", "5 - A lot"]), path
    ),
    "wide words": lambda table, path: table.replace(dict(enumerate(AGREE, 1))).to_csv(path),
    "two words given": lambda t, path: saved(
        words(t, AGREE), path, values={AGREE[0]: 1, AGREE[4]: 5}
    ),
    "stored order": stored_order,
    "offsets": spelled("%Y-%m-%dT%H:%M:%S%z", "America/Los_Angeles"),
    "eastern offsets": spelled("%Y-%m-%d %H:%M:%S %z", "Pacific/Auckland", "7D"),
    "zone letters": spelled("%Y/%m/%d %I:%M:%S %p %Z", "America/New_York"),
    "zone GMT": spelled("%Y/%m/%d %I:%M:%S %p GMT+9"),
    "typed zone": lambda t, path: (
        daytime(t).assign(time=lambda r: r["time"].dt.tz_localize("Asia/Tokyo")).to_parquet(path)
    ),
    "unix seconds": unix(1),
    "unix milliseconds": unix(1000, "America/Denver"),
    "beeps": beeps,
    "date and time": date_and_time,
    "year and month": year_and_month,
    "day and beep": day_and_beep,
    "qualtrics": qualtrics,
    "qualtrics workbook": lambda table, path: qualtrics(table, path, labels=1),
    "survey monkey": survey_monkey,
    "redcap": redcap,
    "ordered by hand": ordered_by_hand,
    "sent twice": sent_twice,
    "row names": lambda t, path: by_person(t, "wave{}".format).rename_axis(None).to_csv(path),
    "years": lambda t, path: by_person(t, lambda k: 1990 + k).rename_axis(None).to_csv(path),
    "two-digit years": lambda t, path: by_person(t, lambda k: f"v{(90 + k) % 100:02}").to_csv(path),
    "newest first": lambda t, path: by_person(t, "T{}".format).iloc[:, ::-1].to_csv(path),
    "stem first": beside_others("trust_w{}".format, "mistrust_w{}".format, "trust"),
    "stem last": beside_others("W{}_Q7".format, "W{}_Q8".format, "Q7"),
    "run together": beside_others("trustw{}".format, "likew{}".format, "trust"),
    "reshape": beside_others("mood.{}".format, "sleep.{}".format, "mood"),
    "otree": beside_others("game.{}.player.guess".format, "game.{}.player.payoff".format, "guess"),
    "write.table": lambda table, path: r_table(table, path, sep=" ", quoting=2),
    "write.table with tabs": lambda table, path: r_table(table, path, sep="\t"),
    "counter X": counted("X", 1),
    "counter of pandas": counted("Unnamed: 0", 0),
    "counter id": counted("id", 101),
    "comments": lambda table, path: path.write_text(f"# A, b\n#\n{table.to_csv()}", "utf-8") and {},
    "commented header": lambda table, path: path.write_text(f"# {table.to_csv()}", "utf-8") and {},
    "spss": labelled(pyreadstat.write_sav, ids=False),
    "stata": labelled(pyreadstat.write_dta, ids=True),
    "declared missing": declared_missing,
    "json lines": nested_json,
    "json": lambda table, path: dated(table).to_json(path, orient="records", date_format="iso"),
    "zip": zipped,
    "bzip2": lambda table, path: path.write_bytes(bz2.compress(table.to_csv().encode())) and {},
    "parquet folder": lambda table, path: long(table).to_parquet(path, partition_cols=["time"]),
    "arrow times": arrow(pa.timestamp("ns")),
    "arrow dates": arrow(pa.date32()),
    "workbook": workbook,
    "windows": in_encoding("cp1252"),
    "mac": in_encoding("mac_roman", encoding="mac_roman"),
}
