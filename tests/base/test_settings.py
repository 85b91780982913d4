import pytest

from harness.agent.settings import SceneSettings
from paragone_base import InputError
from paragone_base.settings import Settings
from paragone_base.text import without_secrets


def scenes(folder, content):
    (folder / "paragone.toml").write_bytes(content)
    return Settings.load(folder / "paragone.toml").section("scenes", SceneSettings)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    assert scenes(tmp_path, b"\xef\xbb\xbf[scenes]\r\nmax_turns = 7\r\n").max_turns == 7


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"[scene]", "Did you mean 'scenes'"),
        (b"[scenes]\nmax-turns = 7", "Did you mean 'max_turns'"),
        (b"[scenes]\nmax_turns = 0", "max_turns"),
        (b"[scenes]\ntime_limit = inf", "time_limit"),
        (b"scenes = 1", "must be a table"),
        (b"[scenes", "not valid TOML"),
        ("[scenes]".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_slip_is_named(tmp_path, content, said):
    with pytest.raises(InputError, match=said):
        scenes(tmp_path, content)


def test_a_key_in_a_message_is_replaced_by_its_name(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789")
    assert without_secrets("Bad key sk-0123456789.") == "Bad key [SOME_API_KEY]."


def test_a_huge_settings_file_is_refused_unread(tmp_path):
    with (tmp_path / "paragone.toml").open("wb") as file:
        file.truncate(4 * 2**30)
    with pytest.raises(InputError, match="over the limit of 1 MiB"):
        Settings.load(tmp_path / "paragone.toml")
