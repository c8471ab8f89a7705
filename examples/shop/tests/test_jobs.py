import contextlib
import importlib
import io
import pkgutil
import unittest

from shop import jobs


class JobsTest(unittest.TestCase):
    def test_each_says_that_it_is_done(self):
        for job in pkgutil.iter_modules(jobs.__path__):
            with self.subTest(job.name), contextlib.redirect_stdout(io.StringIO()) as output:
                importlib.import_module(f"shop.jobs.{job.name}").run()
                self.assertEqual(output.getvalue(), f"{job.name}: done\n")
