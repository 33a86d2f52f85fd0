"""Looks at everything that a Redis holds, with no help from orgmem."""

from redis import Redis

_READ = {
    b"string": ("GET",),
    b"hash": ("HGETALL",),
    b"list": ("LRANGE", 0, -1),
    b"set": ("SMEMBERS",),
    b"zset": ("ZRANGE", 0, -1),
    b"stream": ("XRANGE", "-", "+"),
}


def embedded_client(home):
    return Redis(unix_socket_path=str(home / "data" / "valkey.sock"))


def all_keys_and_values(home):
    with embedded_client(home) as client:
        found = []
        for key in client.scan_iter():
            command, *arguments = _READ[client.type(key)]
            found.append((key, client.execute_command(command, key, *arguments)))
        return repr(found)


def all_file_bytes(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
