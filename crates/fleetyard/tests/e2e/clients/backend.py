"""Runs a match through the generated client. Its standard input is the socket that webhooks come to."""

import socket
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from matches_client import AuthenticatedClient
from matches_client.api.matches import add_players, get_log, list_matches, put_match
from matches_client.models import MatchState, NewMatch, NewPlayers, Outcome
from standardwebhooks import Webhook, WebhookVerificationError

url, token, secret_file = sys.argv[1:]
client = AuthenticatedClient(url, token)
webhook = Webhook(Path(secret_file).read_text().strip())
events = []


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        events.append(webhook.verify(body, dict(self.headers)))
        try:
            webhook.verify(body + b" ", dict(self.headers))
            raise AssertionError("a changed body was verified")
        except WebhookVerificationError:
            self.send_response(204)
            self.end_headers()


def say(line):
    with socket.create_connection((match.address, match.ports[0].port)) as game:
        game.sendall(f"{line}\n".encode())
        return game.makefile().readline().strip()


new_match = NewMatch(fleet="example", payload={"map": "dust"}, players=["ann"], wait="1m")
match = put_match.sync("default", "duel", client=client, body=new_match)
assert match.state == MatchState.PLAYING, match
match = add_players.sync("default", "duel", client=client, body=NewPlayers(players=["Zoë"]))
for player in match.players:
    assert say(f"JOIN {player.ticket}") == f"WELCOME {player.id}"
say("WIN Zoë")

listener = socket.socket(fileno=0)
listener.settimeout(120)
while not events or events[-1]["type"] != "match.ended":
    connection, peer = listener.accept()
    with connection:
        Receiver(connection, peer, None)
assert events[0]["type"] == "match.started", events
assert events[-1]["data"]["result"] == {"winner": "Zoë"}, events

[found] = list_matches.sync("default", client=client, player="Zoë", label=[]).items
assert (found.outcome, found.payload) == (Outcome.COMPLETED, {"map": "dust"}), found
assert "WIN" in get_log.sync("default", "duel", client=client)
