import csv
import json

from tests.commands import decide, metasift
from tests.daemon.harness import running, wait_for
from tests.streams import tickets


def test_an_untidy_table_gives_the_decisions_of_clean_json_lines(tmp_path):
    records = [r | {"amount": n / 4} for n, r in enumerate(tickets(200, noise=0.2, prefix="00"))]
    with (tmp_path / "a.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerows([["Tickets"], [], [f" {name.upper()}" for name in records[0]]])
        for n, r in enumerate(records):
            untidy = {"amount": str(r["amount"]).replace(".", ",")}
            writer.writerow(
                (r | untidy | ({} if n % 7 else {"label": r["label"].title()})).values()
            )
    printed = metasift("filter", tmp_path / "a.csv", "--state", tmp_path / "a").stdout
    assert list(map(json.loads, printed.splitlines())) == decide(tmp_path / "b", records)


def test_folders_of_mail_are_taught_under_their_labels(tmp_path):
    for number, record in enumerate(tickets(60)):
        (tmp_path / record["label"]).mkdir(exist_ok=True)
        mail = f"From: a@example.org\nSubject: {record['text']}\n\nRegards\n"
        (tmp_path / record["label"] / f"{number}.eml").write_text(mail)
    for label in "billing", "outage":
        metasift("import", tmp_path / label, "--label", label, "--state", tmp_path / "s")
    probes = [{"text": "refund my card payment"}, {"text": "server down with a timeout"}]
    assert [d["label"] for d in decide(tmp_path / "s", probes)] == ["billing", "outage"]


def test_the_daemon_follows_a_file_across_rotation_and_restart(tmp_path):
    log = tmp_path / "app.log"

    def texts(daemon, count):
        query = "SELECT text FROM decisions ORDER BY seq"

        def stored():
            rows = daemon.worker.call(lambda s: s.store.execute(query).fetchall()).result()
            return len(rows) >= count and [text for (text,) in rows]

        return wait_for(stored, 60)

    with running(tmp_path, {"follow.files": str(log)}) as daemon:
        log.write_text("one\ntwo\n", "utf-8-sig")
        assert texts(daemon, 2) == ["one", "two"]
    with log.open("a") as file:
        file.write("three\n")
    log.rename(tmp_path / "app.log.1")
    log.write_text("\0" * 600 + '{"text": "four"}\n')
    with running(tmp_path, {"follow.files": str(log)}) as daemon:
        assert texts(daemon, 4) == ["one", "two", "three", "four"]
        assert "metasift_follow_records_total" in daemon.client.get("/metrics").text
