import pytest
from programs import FEEDBACK, adrank, pack
from serving import Server


@pytest.fixture
def transport():
    """A test runs on the other as well if it, or its module, is marked with `both_transports`."""
    return "native"


@pytest.fixture
def serve(tmp_path, transport):
    """Starts servers. Each that started must also stop cleanly, which is where sanitizers report."""
    servers = []

    def start(model, *options, ok=True, **more):
        if "--transport" not in options:
            options += ("--transport", transport)
        server = Server(tmp_path / f"server-{len(servers)}.log", model, *options, **more)
        assert bool(server.addresses) if ok else server.process.wait() == 1, server.log()
        servers.append(server)
        return server

    yield start
    for server in servers:
        if server.addresses:
            server.channel.close()  # Or the server would wait for this idle client to leave.
            server.stop()


@pytest.fixture
def model(tmp_path):
    return pack(tmp_path / "model.bin")


@pytest.fixture(scope="session")
def logs(tmp_path_factory):
    """Simulated logs, and model.bin fitted on them."""
    folder = tmp_path_factory.mktemp("logs")
    adrank("simulate", "--out", folder, "--ads", 200, "--clicks", 150_000, "--auctions", 6000)
    adrank(
        "fit",
        "--clicks",
        "clicks.csv",
        *FEEDBACK,
        "--out",
        "model.bin",
        cwd=folder,
    )
    return folder
