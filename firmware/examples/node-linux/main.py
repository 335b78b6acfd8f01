"""A Linux node on a Popoto's TCP port: `python main.py HOST PORT ADDRESS [PEER] < data > data`.

It sends its input to the peer, if there is one, and writes out whatever it receives.
"""

import select
import socket
import sys
import time

from modemtune.modems.popoto import PopotoTcp
from modemtune.node import Node

host, port, address, *peers = sys.argv[1], *map(int, sys.argv[2:])
modem = PopotoTcp(address)
node = Node(modem)
connection = socket.create_connection((host, port))
unsent = sys.stdin.buffer.read() if peers else b""

while not peers or unsent or not node.is_idle():
    data = b""
    if select.select([connection], [], [], 0.01)[0] and not (data := connection.recv(4096)):
        sys.exit("The modem closed the connection.")
    now = time.monotonic_ns() // 1_000_000
    modem.feed(data, now)
    if packet := node.step(now):
        sys.stdout.buffer.write(packet.data)
        sys.stdout.flush()
    if unsent and (room := node.room(peers[0])):
        node.send(peers[0], unsent[:room], last=len(unsent) <= room)
        unsent = unsent[room:]
    modem.wrote(connection.send(modem.output))
    if problem := modem.problem or node.problem:
        print(problem, file=sys.stderr)
        modem.problem = node.problem = None
