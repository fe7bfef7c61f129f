"""Push a model's folder to the Hugging Face hub, as one commit."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from gym_core.errors import InputError, RunError
from gym_core.extras import install_command

_STAND_IN = "gym_core_stand_in"  # in the config.json of a rehearsal's model
# What `from_pretrained` reads. Left over from an earlier model, one could be loaded with this one.
_OF_A_MODEL = re.compile(
    r"[^./][^/]*\.(safetensors|jinja|model|tiktoken)|additional_chat_templates/[^/]+\.jinja"
    r"|(\w+_)?config\.json|[^./][^/]*\.index\.json|pytorch_model[^/]*\.bin|merges\.txt|vocab\.txt"
    r"|(tokenizer|vocab|added_tokens|special_tokens_map|chat_template|tekken)\.json"
)


class Repository:
    """A model repository. Making one raises if the push would be refused, and changes nothing."""

    def __init__(self, name: str, *, public: bool, overwrite: bool) -> None:
        if not find_spec("huggingface_hub"):
            raise InputError(f"--push needs huggingface_hub: {install_command('gym-core[hub]')}")
        import huggingface_hub

        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII):
            raise InputError("--push takes a repository's name, as in USER/NAME")
        if not huggingface_hub.get_token():
            raise InputError("--push needs a token: set HF_TOKEN, or run `hf auth login`")
        self.name, self._public, self._overwrite = name, public, overwrite
        self._api = huggingface_hub.HfApi()
        with self._asking():
            if self._api.repo_exists(name):
                self._inspect()

    def push(self, folder: Path, message: str) -> dict[str, object]:
        """Upload the model's own files, and return the repository's `url`, `private`, `commit`."""
        from huggingface_hub import CommitOperationAdd, CommitOperationDelete

        files = _model_files(folder)
        with self._asking():
            url = self._api.create_repo(self.name, private=not self._public, exist_ok=True)
            private, earlier = self._inspect()  # again, since an export can take many minutes
            added = [CommitOperationAdd(name, folder / name) for name in files]
            stale = [CommitOperationDelete(name) for name in earlier if name not in files]
            commit = self._api.create_commit(self.name, [*added, *stale], commit_message=message)
        return {"url": str(url), "private": private, "commit": commit.oid}

    def _inspect(self) -> tuple[bool, list[str]]:
        """Return whether the repository is private, and the files of any model that it holds."""
        info = self._api.model_info(self.name)
        if not (info.private or self._public):
            raise InputError(f"{self.name} is public; give --public, or choose another name")
        names = (each.rfilename for each in info.siblings or ())
        earlier = [name for name in names if _OF_A_MODEL.fullmatch(name)]
        if earlier and not self._overwrite:
            raise InputError(f"{self.name} holds a model; give --overwrite to replace it")
        return bool(info.private), earlier

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # the library's errors share no base, and vary by version
            raise RunError(f"cannot push to {self.name} at {self._api.endpoint}: {error}") from None


def _model_files(folder: Path) -> list[str]:
    """Return the names of the model's files, and of nothing else that lies in its folder."""
    paths = (path for path in [*folder.glob("*"), *folder.glob("*/*")] if path.is_file())
    names = (path.relative_to(folder).as_posix() for path in paths)
    files = sorted(name for name in names if _OF_A_MODEL.fullmatch(name))
    if "config.json" not in files or not any(n.endswith((".safetensors", ".bin")) for n in files):
        raise InputError(f"{folder} holds no model: that takes a config.json and weights")
    try:
        stand_in = _STAND_IN in json.loads((folder / "config.json").read_bytes())
    except (ValueError, TypeError):
        raise InputError(f"{folder / 'config.json'} is damaged") from None
    if stand_in:
        raise InputError(f"{folder} is a rehearsal's model, so its weights are random")
    return files
