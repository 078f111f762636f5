from pathlib import Path

import pytest

from sinan.config import Settings, load_settings, setting_names, variable_name
from sinan.errors import SetupError

EXAMPLE = Path(__file__).parents[1] / "config.example.yaml"


@pytest.fixture(autouse=True)
def _no_variables(monkeypatch):
    monkeypatch.delenv("SINAN_MODELS__ENABLED")


@pytest.fixture
def load(tmp_path):
    def load(content, **flags):
        file = tmp_path / "config.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_settings(file, **flags)

    return load


def test_the_example_holds_every_setting_at_its_default():
    assert load_settings(EXAMPLE) == Settings()
    assert [
        name for name in setting_names() if variable_name(name) not in EXAMPLE.read_text()
    ] == []


def test_flags_beat_the_environment_which_beats_the_file(load, monkeypatch):
    monkeypatch.setenv("SINAN_PORT", "2")
    monkeypatch.setenv("SINAN_HOST", "from-environment")
    monkeypatch.setenv("SINAN_HONCHO__API_KEY", "from-environment")

    settings = load(
        "port: 1\nhost: from-file\nhoncho: {url: 'http://localhost:1', api_key: from-file}",
        port=3,
        host=None,
    )

    assert (settings.port, settings.host) == (3, "from-environment")
    assert str(settings.honcho.url) == "http://localhost:1/"
    assert settings.honcho.api_key.get_secret_value() == "from-environment"


def test_an_empty_variable_is_unset(load, monkeypatch):
    monkeypatch.setenv("SINAN_HONCHO__URL", "")
    monkeypatch.setenv("SINAN_ADMIN_KEY", "")

    assert load("") == Settings()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("prot: 1", "Unknown setting prot. Did you mean port?"),
        ("honcho:\n  ulr: x", "Unknown setting honcho.ulr. Did you mean honcho.url?"),
        ("honcho:\nurl: http://localhost", "Unknown setting url."),
        ("prot:", "Unknown setting prot."),
        ("port: many", "Setting port (SINAN_PORT): Input should be a valid integer"),
        ("port: 70000", "Setting port (SINAN_PORT): Input should be less than or equal to 65535"),
        ("honcho: {url: 'localhost:8000'}", "Setting honcho.url (SINAN_HONCHO__URL)"),
        ("honcho: on", "Setting honcho"),
        ("admin_key: two words", "a key is printable ASCII with no spaces"),
        ("port: 1\nport: 2", "port is set twice"),
        ("honcho:\n\turl: x", "line 2, column 1"),
        ("- port", "must hold settings as `name: value`"),
        (b"host: caf\xe9\n", "invalid continuation byte"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(load, content, message):
    with pytest.raises(SetupError) as refusal:
        load(content)

    assert message in str(refusal.value)


def test_an_error_never_repeats_a_key(load):
    for content in ("admin_key: top secret", 'admin_key: "top secret', "admin_key: [top secret]"):
        with pytest.raises(SetupError) as refusal:
            load(content)
        assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(load, encoding):
    settings = load("# 端口\r\nport: 9000\r\ndata_dir: 数据\r\n".encode(encoding))

    assert (settings.port, settings.data_dir) == (9000, Path("数据"))


def test_a_key_of_digits_keeps_them(load):
    assert load("admin_key: 0123").admin_key.get_secret_value() == "0123"


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SetupError, match=r"Cannot read .*absent\.yaml: No such file"):
        load_settings(tmp_path / "absent.yaml")


@pytest.mark.parametrize("service", ["SINAN", "SINAN_DB", "SINAN_LLM"])
def test_the_variables_of_a_kubernetes_service_are_no_settings(load, monkeypatch, service):
    links = {
        "SERVICE_HOST": "192.0.2.1",
        "SERVICE_PORT": "80",
        "SERVICE_PORT_HTTP": "80",
        "PORT": "tcp://192.0.2.1:80",
        "PORT_80_TCP": "tcp://192.0.2.1:80",
        "PORT_80_TCP_ADDR": "192.0.2.1",
    }
    for name, value in links.items():
        monkeypatch.setenv(f"{service}_{name}", value)

    assert load_settings() == Settings()
    assert load("port: 1").port == 1


@pytest.mark.parametrize("name", ["SINAN_PORT", "SINAN_DB_PORT"])
def test_a_mistake_that_only_looks_like_kubernetes_is_refused(monkeypatch, name):
    monkeypatch.setenv(name, "localhost:80")
    with pytest.raises(SetupError, match=name):
        load_settings()


@pytest.mark.parametrize(
    ("given", "origins"),
    [
        ("[]", ()),
        (
            '[ "https://App.example:443/", "http://[::1]:80"]',
            ("https://app.example", "http://[::1]"),
        ),
        ("http://a.example:443, tauri://localhost", ("http://a.example:443", "tauri://localhost")),
    ],
)
def test_origins_are_kept_as_a_browser_sends_them(monkeypatch, given, origins):
    monkeypatch.setenv("SINAN_CORS__ORIGINS", given)
    assert load_settings().cors.origins == origins


@pytest.mark.parametrize(
    "given", ["a.example", "https://a.example/app", "https://*.a", "null", '["']
)
def test_what_is_no_origin_is_refused(monkeypatch, given):
    monkeypatch.setenv("SINAN_CORS__ORIGINS", given)
    with pytest.raises(SetupError, match=r"\(SINAN_CORS__ORIGINS\)"):
        load_settings()


def test_a_direct_url_alone_is_refused(load):
    with pytest.raises(SetupError, match="database_direct_url needs database_url"):
        load("database_direct_url: postgresql://db/memory")
