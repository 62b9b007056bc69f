"""Plays through every call of `gamenode serve`, with a client that grpcio-tools has made.

tests/node/serve/grpc.rs runs it in an empty folder: play.py PATH_OF_GAMENODE
"""

import os
import queue
import signal
import sqlite3
import subprocess
import sys
import unittest
import urllib.error
import urllib.request
from pathlib import Path

import grpc
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

import gamenode_pb2 as pb
import gamenode_pb2_grpc

PROGRAM = sys.argv[1]
PATIENCE_SECONDS = 60
SETTINGS = """
[serve]
listen = "127.0.0.1:0"
keep_alive = "2s"
{serve}
[boards.points]
grades = [{{ top = 1, title = "Champion" }}, {{ title = "Bronze" }}]
[boards.laps]
order = "ascending"
subscore_order = "ascending"
divided = true
metadata = true
"""
# Logs a player in, says so, and waits to be stopped.
DOOMED_CLIENT = """
import sys, threading, grpc, gamenode_pb2 as pb, gamenode_pb2_grpc
def requests():
    yield pb.Requests(requests=[{"login": {"id": int(sys.argv[2])}}])
    threading.Event().wait()
node = gamenode_pb2_grpc.NodeStub(grpc.insecure_channel(sys.argv[1]))
token = [("authorization", "Bearer " + open("gamenode.token").read())]
for replies in node.Play(requests(), metadata=token):
    print(replies.replies[0].WhichOneof("outcome"), flush=True)
"""


def value(given):
    return pb.Value(**{{int: "integer", float: "real", str: "text"}[type(given)]: given})


def plain(cell):
    return getattr(cell, cell.WhichOneof("kind")) if cell.HasField("kind") else None


def row(table, **values):
    return pb.NewRow(table=table, values={name: value(given) for name, given in values.items()})


def add(table, key, column, amount, floor=None):
    floor = None if floor is None else value(floor)
    step = dict(table=table, key=map(value, key), column=column, amount=value(amount), floor=floor)
    return pb.Step(add=pb.Step.Add(**step))


def earn(gold):
    return add("player", [], "gold", gold, floor=0)


def rows_of(player, table):
    table = player.tables[table]
    return [dict(zip(table.columns, map(plain, found.values))) for found in table.rows]


class Server:
    def __init__(self, settings="", credentials=None, **environment):
        Path("node.toml").write_text(SETTINGS.format(serve=settings))
        self.process = subprocess.Popen(
            [PROGRAM, "serve", "-v", "--config", "node.toml"],
            stderr=subprocess.PIPE, text=True, env=os.environ | environment,
        )
        self.log = ""
        while "Listening on " not in (line := self.process.stderr.readline()):
            self.log += line
            if not line:
                raise AssertionError(f"exit code {self.stop()}: {self.log}")
        self.address = line.split()[-1]
        self.secret = environment.get("GAMENODE_TOKEN") or Path("gamenode.token").read_text()
        self.token = [("authorization", "Bearer " + self.secret)]
        self.channel = (
            grpc.secure_channel(self.address, credentials)
            if credentials else grpc.insecure_channel(self.address)
        )
        self.node = gamenode_pb2_grpc.NodeStub(self.channel)

    def call(self, method, **fields):
        request = getattr(pb, method + "Request")(**fields)
        return getattr(self.node, method)(request, metadata=self.token, timeout=PATIENCE_SECONDS)

    def stop(self):
        """Returns the exit code."""
        if self.process.returncode is None:
            self.process.terminate()
            with self.process:
                self.log += self.process.stderr.read()
        return self.process.returncode


class Stream:
    def __init__(self, server):
        self.outbox, self.replies, self.ended, self.tags = queue.Queue(), {}, {}, 0
        self.closing = False
        requests = iter(self.outbox.get, None)
        self.inbox = server.node.Play(requests, metadata=server.token, timeout=PATIENCE_SECONDS)

    def send(self, *calls):
        tags = range(self.tags, self.tags + len(calls))
        self.tags += len(calls)
        self.outbox.put(pb.Requests(requests=[dict(call, tag=t) for t, call in zip(tags, calls)]))
        return tags

    def take(self, message):
        self.replies.update((reply.tag, reply) for reply in message.replies)
        self.ended.update((ended.login, ended.reason) for ended in message.ended)
        self.closing = message.closing

    def wait(self, found, key):
        while key not in found:
            self.take(next(self.inbox))
        return found[key]

    def call(self, **call):
        return self.wait(self.replies, self.send(call)[0])

    def login(self, id):
        return self.call(login={"id": id}).logged_in.login

    def read_to_end(self):
        for message in self.inbox:
            self.take(message)


class Play(unittest.TestCase):
    def setUp(self):
        home = Path.cwd()
        Path(self.id()).mkdir()
        os.chdir(self.id())
        self.addCleanup(os.chdir, home)
        self.start()

    def start(self, *arguments, **environment):
        self.server = Server(*arguments, **environment)
        self.call = self.server.call
        self.addCleanup(self.server.stop)

    def create(self, name, gold=0):
        return self.call("Create", rows=[row("player", account=name, nickname=name, gold=gold)]).id

    def gold(self, id):
        return rows_of(self.call("Look", id=id), "player")[0]["gold"]

    def refused(self, code, reason, method, **fields):
        with self.assertRaises(grpc.RpcError) as raised:
            self.call(method, **fields)
        found = dict(raised.exception.trailing_metadata()).get("gamenode-reason")
        self.assertEqual((raised.exception.code(), found), (code, reason), raised.exception)

    def test_players_are_created_changed_and_read(self):
        schema = self.call("Describe")
        self.assertEqual(schema.boards, ["laps", "points"])
        tables = [(table.name, table.key) for table in schema.roots[0].tables]
        self.assertEqual(tables, [("player", []), ("item", ["item_id"])])

        ada = self.create("ada", gold=50)
        steps = [
            earn(-30),
            {"set": {"table": "player", "column": "nickname", "value": value("'; Ada\U0001f3b2")}},
            {"insert": row("item", item_id=1, count=1)},
            {"clear_table": "item"},
            {"put": row("item", item_id=2, count=1)},
            {"put": row("item", item_id=2, count=5)},
            add("item", [3], "count", 1),
            {"delete_row": {"table": "item", "key": [value(3)]}},
        ]
        self.assertEqual(plain(self.call("Change", id=ada, steps=steps).results[0]), 20)
        seen = self.call("Look", root="player", account="ada")
        self.assertEqual(rows_of(seen, "player")[0]["nickname"], "'; Ada\U0001f3b2")
        self.assertEqual(rows_of(seen, "item"), [{"player_id": ada, "item_id": 2, "count": 5}])

        unmet, invalid = StatusCode.FAILED_PRECONDITION, (StatusCode.INVALID_ARGUMENT, "INVALID")
        self.refused(unmet, "BELOW_FLOOR", "Change", id=ada, steps=[earn(1), earn(-30)])
        self.refused(*invalid, "Change", id=ada, steps=[earn(1), add("player", [], "gems", 1)])
        self.refused(*invalid, "Change", id=ada, steps=[{}])
        self.refused(*invalid, "Change", id=ada, if_version=b"1")
        self.refused(*invalid, "Look")
        self.refused(unmet, "CLOSED", "Change", login=1)
        self.refused(StatusCode.NOT_FOUND, "NOT_FOUND", "Look", id=99)
        self.refused(StatusCode.NOT_FOUND, "NOT_FOUND", "Look", root="guild", id=ada)
        taken = [row("player", account="ada", nickname="")]
        self.refused(StatusCode.ALREADY_EXISTS, "CONFLICT", "Create", rows=taken)
        self.refused(StatusCode.OUT_OF_RANGE, None, "Change", id=ada, once_key=bytes(4 << 20))
        self.assertEqual(self.call("Look", id=ada), seen)

    def test_versions_and_keys_outlast_a_crash(self):
        ada = self.create("ada")
        first = self.call("Look", id=ada).version
        buy = dict(id=ada, steps=[earn(5)], if_version=first, wants_version=True, await_sql=True)
        bought = self.call("Change", once_key=b"order 1", **buy)
        self.server.process.kill()
        self.server.stop()
        self.start()
        self.assertEqual(self.call("Change", once_key=b"order 1", **buy), bought)
        self.refused(StatusCode.FAILED_PRECONDITION, "STALE_VERSION", "Change", **buy)
        self.call("Change", id=ada, steps=[earn(1)], if_version=bought.version)
        self.assertEqual(self.gold(ada), 6)

    def test_a_trade_is_all_or_nothing_and_once(self):
        ada, bob, stream = self.create("ada", gold=10), self.create("bob"), Stream(self.server)
        changes = [
            {"id": bob, "steps": [earn(7)], "once_key": b"gift"},
            {"login": stream.login(ada), "steps": [earn(-7)]},
        ]
        for _ in range(2):
            traded = stream.call(trade={"changes": changes}).traded
            self.assertEqual([plain(change.results[0]) for change in traded.changes], [7, 3])
        changes = [{"id": bob, "steps": [earn(7)]}, {"id": ada, "steps": [earn(-7)]}]
        self.refused(StatusCode.FAILED_PRECONDITION, "BELOW_FLOOR", "Trade", changes=changes)
        self.refused(StatusCode.INVALID_ARGUMENT, "INVALID", "Trade")
        self.assertEqual((self.gold(ada), self.gold(bob)), (3, 7))

    def test_a_trade_takes_a_player_and_a_guild(self):
        ada = self.create("ada", gold=10)
        self.server.stop()
        database = sqlite3.connect("gamenode.db")
        database.execute("CREATE TABLE guild (id INTEGER PRIMARY KEY, bank BIGINT NOT NULL)")
        database.close()
        self.start('[roots.player]\ntables = ["item"]\n[roots.guild]')
        self.call("Create", root="guild", rows=[row("guild", id=ada, bank=0)])
        stream = Stream(self.server)
        login = stream.call(login={"root": "player", "id": ada}).logged_in.login
        deposit = {"root": "guild", "id": ada, "steps": [add("guild", [], "bank", 7)]}
        trade = {"changes": [deposit, {"login": login, "steps": [earn(-7)]}]}
        traded = stream.call(trade=trade).traded
        self.assertEqual([plain(change.results[0]) for change in traded.changes], [7, 3])
        self.assertEqual(stream.call(trade=trade).failure.reason, pb.Failure.BELOW_FLOOR)
        self.server.process.kill()
        self.server.stop()
        database = sqlite3.connect("gamenode.db")
        self.addCleanup(database.close)
        self.assertEqual(database.execute("SELECT gold, bank FROM player, guild").fetchall(), [(3, 7)])

    def test_every_question_to_a_board(self):
        ids = [self.create(name) for name in "abcd"]
        for id, score in zip(ids, [30, 20, 10]):
            lap = dict(board="laps", score=score, subscore=1, division="FR", metadata="red", season=1)
            steps = [{"submit": {"board": "points", "score": score}}, {"submit": lap}]
            self.call("Change", id=id, steps=steps)
        ask = lambda board="points", **question: self.call("Query", board=board, **question)
        lines = lambda **question: [(e.rank, e.nickname) for e in ask(**question).entries]

        place = ask(place=ids[1])
        self.assertEqual((place.own.rank, place.own.score, place.total), (2, 20, 3))
        self.assertEqual(ask(place=ids[3]).own.rank, 0)
        self.assertEqual(ask(entry=ids[0]).own.grade, "Champion")
        ranking = ask(ranking={"id": ids[2], "count": 2})
        self.assertEqual(([e.id for e in ranking.entries], ranking.own.rank), (ids[:2], 3))
        self.assertEqual(lines(page={"offset": 1, "count": 5}), [(2, "b"), (3, "c")])
        self.assertEqual(lines(places={"count": 1}), [(1, "")])
        self.assertEqual(lines(around={"id": ids[0], "count": 1}), [(1, "a"), (2, "b")])
        self.assertEqual(lines(among={"ids": ids[:1:-1]}), [(3, "c")])
        self.assertEqual(lines(between={"highest": 20, "count": 9}), [(2, "b"), (3, "c")])
        self.assertEqual((ask(size={}).total, ask(rank_of={"score": 25}).rank), (3, 2))
        self.assertEqual(ask(open_season={}).season, 1)
        best = ask("laps", division="FR", season=1, page={"count": 1}).entries[0]
        self.assertEqual((best.nickname, best.division, best.metadata), ("c", "FR", "red"))
        self.refused(StatusCode.NOT_FOUND, "NOT_FOUND", "Query", board="kills", size={})
        too_long = dict(board="points", page={"count": 1001})
        self.refused(StatusCode.INVALID_ARGUMENT, "INVALID", "Query", **too_long)

    def test_a_stream_carries_many_requests_and_tells_when_logins_end(self):
        stream, other = Stream(self.server), Stream(self.server)
        sign_up = {"account": "ada", "sign_up": [row("player", nickname="Ada")]}
        ada = stream.call(login=sign_up).logged_in
        self.assertEqual(rows_of(ada.player, "player")[0]["account"], "ada")
        # More than a stream runs at once.
        tags = stream.send(*[{"change": {"login": ada.login, "steps": [earn(1)]}}] * 5000)
        sums = [plain(stream.wait(stream.replies, tag).changed.results[0]) for tag in tags]
        self.assertEqual(sums, list(range(1, 5001)))
        self.assertEqual(stream.call(look={"login": ada.login}).player.id, ada.player.id)
        self.assertEqual(stream.call().failure.reason, pb.Failure.INVALID)

        again = other.call(login={"account": "ada"}).logged_in.login
        self.assertEqual(stream.wait(stream.ended, ada.login), pb.LoginEnded.SECOND_LOGIN)
        for login in [ada.login, again]:
            late = stream.call(change={"login": login, "steps": [earn(1)]})
            self.assertEqual(late.failure.reason, pb.Failure.CLOSED)
        self.assertTrue(other.call(logout={"login": again}).HasField("logged_out"))
        self.assertEqual(other.wait(other.ended, again), pb.LoginEnded.LOGGED_OUT)

        last = stream.login(ada.player.id)
        [tag] = stream.send({"change": {"login": last, "steps": [earn(1)]}})
        stream.outbox.put(None)
        stream.read_to_end()
        self.assertEqual(plain(stream.replies[tag].changed.results[0]), 5001)
        self.assertEqual(stream.ended[last], pb.LoginEnded.LOGGED_OUT)

    def test_the_players_of_a_dead_or_silent_client_are_logged_out(self):
        # A second node may change a player only while he is not logged in on the first.
        first, ada = self.server, self.create("ada")
        self.start()
        for death in [signal.SIGKILL, signal.SIGSTOP]:
            command = [sys.executable, "-c", DOOMED_CLIENT, first.address, str(ada)]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
                try:
                    self.assertEqual(client.stdout.readline(), "logged_in\n")
                    self.refused(StatusCode.ALREADY_EXISTS, "CONFLICT", "Change", id=ada)
                    client.send_signal(death)
                    stream = Stream(self.server)
                    while stream.call(change={"id": ada}).HasField("failure"):
                        pass
                finally:
                    client.kill()

    def test_sigterm_drains(self):
        ada, stream = self.create("ada"), Stream(self.server)
        login = stream.login(ada)
        for _ in range(20):
            stream.send(*[{"change": {"login": login, "steps": [earn(1)]}}] * 500)
        stream.wait(stream.replies, 1)
        self.server.process.terminate()
        stream.read_to_end()
        self.assertEqual((stream.closing, stream.ended), (True, {login: pb.LoginEnded.SHUT_DOWN}))
        self.assertEqual(self.server.stop(), 0, self.server.log)
        self.start()
        self.assertEqual(self.gold(ada), sum(r.HasField("changed") for r in stream.replies.values()))

    def test_all_but_health_needs_the_token(self):
        server = self.server
        self.assertEqual(Path("gamenode.token").stat().st_mode & 0o777, 0o600)
        health = health_pb2_grpc.HealthStub(server.channel)
        checked = health.Check(health_pb2.HealthCheckRequest(service="gamenode.v1.Node"))
        self.assertEqual(checked.status, checked.SERVING)

        def services():
            reflection = reflection_pb2_grpc.ServerReflectionStub(server.channel)
            request = reflection_pb2.ServerReflectionRequest(list_services="")
            [found] = reflection.ServerReflectionInfo(iter([request]), metadata=server.token)
            return [service.name for service in found.list_services_response.service]

        self.assertIn("gamenode.v1.Node", services())
        secret = server.secret
        for wrong in [None, "Bearer", secret, f"Bearer {secret[:-1]}", f"Bearer {secret}0"]:
            server.token = wrong and [("authorization", wrong)]
            for call in [services, lambda: self.call("Describe"), Stream(server).read_to_end]:
                with self.assertRaises(grpc.RpcError) as raised:
                    call()
                self.assertEqual(raised.exception.code(), StatusCode.UNAUTHENTICATED)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with self.assertRaisesRegex(urllib.error.HTTPError, "401"):
            direct.open(f"http://{server.address}/anything")
        server.stop()
        self.assertNotIn(secret, server.log)

        self.start()
        self.assertEqual(self.server.secret, secret)
        with self.assertRaisesRegex(AssertionError, "GAMENODE_TOKEN must be at least 16"):
            self.start(GAMENODE_TOKEN="short")

    def test_tls_and_a_token_from_the_environment(self):
        make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=game"
        make += " -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt"
        subprocess.run(make.split(), check=True, capture_output=True)
        with self.assertRaisesRegex(AssertionError, "must be a certificate chain and its key"):
            self.start('tls_certificate = "tls.crt"\ntls_key = "tls.crt"')
        trust = grpc.ssl_channel_credentials(Path("tls.crt").read_bytes())
        settings = 'tls_certificate = "tls.crt"\ntls_key = "tls.key"'
        self.start(settings, trust, GAMENODE_TOKEN="a-token-of-the-test")
        self.assertEqual(self.gold(self.create("ada", gold=3)), 3)
        self.server.node = gamenode_pb2_grpc.NodeStub(grpc.insecure_channel(self.server.address))
        self.refused(StatusCode.UNAVAILABLE, None, "Describe")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[2:])
