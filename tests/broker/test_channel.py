import os
import random

from broker.platform.channel import Channel


def test_frames_arrive_whole_and_in_order_however_slowly_they_are_read():
    rng = random.Random(1)
    (unused_fd, silent_fd), (far_fd, write_fd) = os.pipe(), os.pipe()
    channel, sent, received = Channel(unused_fd, write_fd, 1000), bytearray(), bytearray()
    for _ in range(200):
        frames = [rng.randbytes(rng.choice([1, 50, 50_000])) for _ in range(rng.randint(1, 3))]
        channel.send(frames)
        sent += b"\n".join(frames) + b"\n"
        if rng.random() < 0.5:
            channel.wait_for_input(0)
            received += os.read(far_fd, rng.choice([10, 100_000]))
    assert channel.backlog
    while len(received) < len(sent):
        channel.wait_for_input(0.001)
        received += os.read(far_fd, 1_000_000)
    assert received == sent and not channel.backlog
    channel.restore()
    for fd in (unused_fd, silent_fd, far_fd, write_fd):
        os.close(fd)
