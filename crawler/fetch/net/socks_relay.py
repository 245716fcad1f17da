"""A SOCKS5 proxy on loopback, through which the browser connects when private addresses are forbidden.

The relay resolves each name and connects to the result itself. So the address that is checked is the address that is
used, for every kind of request, even if a second DNS answer would be different.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from crawler.errors import Refused
from crawler.fetch.net.guard import PrivateAddressGuard

_NO_AUTHENTICATION = b"\x05\x00"
# A reply ends with the address that the relay bound. Chromium ignores it, so it is 0.0.0.0:0.
_SUCCEEDED = b"\x05\x00\x00\x01" + bytes(6)
_NOT_ALLOWED = b"\x05\x02\x00\x01" + bytes(6)
_SECONDS_BEFORE_NEXT_ADDRESS = 3


@asynccontextmanager
async def open_relay(guard: PrivateAddressGuard) -> AsyncIterator[str]:
    """Run the relay, and yield its URL."""
    tasks: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(_serve(guard, reader, writer))
        tasks.add(task)
        task.add_done_callback(tasks.discard)

    server = await asyncio.start_server(accept, "127.0.0.1", 0)
    try:
        yield f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        server.close()
        for task in tasks:
            task.cancel()


async def _serve(guard: PrivateAddressGuard, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Handle the part of RFC 1928 that Chromium uses: no authentication, and CONNECT to a host name."""
    try:
        _version, method_count = await reader.readexactly(2)
        await reader.readexactly(method_count)
        writer.write(_NO_AUTHENTICATION)
        *_header, host_length = await reader.readexactly(5)
        host = (await reader.readexactly(host_length)).decode().strip("[]")
        port = int.from_bytes(await reader.readexactly(2))
        remote_reader, remote_writer = await _connect(await guard.allowed_addresses(host, port), port)
        writer.write(_SUCCEEDED)
        await asyncio.gather(_forward(reader, remote_writer), _forward(remote_reader, writer))
    except (OSError, EOFError, UnicodeError, Refused):
        writer.write(_NOT_ALLOWED)
    finally:
        writer.close()


async def _connect(addresses: list[str], port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    for address in addresses[:-1]:
        with suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(address, port), _SECONDS_BEFORE_NEXT_ADDRESS)
    return await asyncio.open_connection(addresses[-1], port)


async def _forward(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)
                await writer.drain()
    finally:
        writer.close()
