"""Lets stock verl's supervised trainer, which reads only Parquet, take JSON Lines of `messages`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from pyarrow import json, parquet
from verl.utils.dataset.multiturn_sft_dataset import MultiTurnSFTDataset


class Messages(MultiTurnSFTDataset):
    parquet_files: list[str]

    def _read_files_and_process(self) -> None:
        with TemporaryDirectory() as folder:
            given = self.parquet_files
            self.parquet_files = [str(Path(folder, f"{n}.parquet")) for n in range(len(given))]
            for source, target in zip(given, self.parquet_files, strict=True):
                parquet.write_table(json.read_json(source), target)
            super()._read_files_and_process()
