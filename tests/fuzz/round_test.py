"""A short round of fuzzing, the same each time."""

import tempfile
import unittest
from pathlib import Path

import seeds
from programs import main
from run import fuzz, without_progress


class Round(unittest.TestCase):
    def test_every_target_survives(self):
        for target in seeds.SOURCES:
            with self.subTest(target), tempfile.TemporaryDirectory() as folder:
                done = fuzz(target, Path(folder), "-seed=1", "-runs=1000")
                self.assertEqual(done.returncode, 0, without_progress(done.stdout))


if __name__ == "__main__":
    main()
