"""`sluice model`, in cases whose answer is known without it."""

import unittest

from command import CommandTest


class Model(CommandTest):
    def forecast(self, collective, *words):
        return self.json("model", "--collective", collective, *words)["collectives"][collective]

    def test_a_gather_on_a_slow_link_gains_the_ratio(self):
        link = ["--link", "100Mbit", "--size", "125000000", "--ratio", "5"]
        gather = self.forecast("gather", "--ranks", "6", "--ranks-per-host", "2", *link)
        self.assertEqual(gather["chosen"], "direct")
        self.assertAlmostEqual(gather["plain_seconds"], 40, delta=0.4)  # four parts of 10 s
        self.assertAlmostEqual(gather["algorithms"]["direct"]["seconds"], 8, delta=0.2)
        self.assertFalse(gather["algorithms"]["tree"]["applies"])

    def test_it_stays_plain_where_compression_cannot_pay(self):
        self.assertNotEqual(self.forecast("bcast", "--size", "64m")["chosen"], "plain")
        for words in (["--ratio", "1"], ["--codec-speed", "1MB/s"], ["--ranks-per-host", "64"]):
            self.assertEqual(self.forecast("bcast", "--size", "64m", *words)["chosen"], "plain")

    def test_latency_and_type_count(self):
        def seconds(*words):
            return self.forecast("reduce", "--link", "1gbit", *words)["algorithms"]["chain"][
                "seconds"
            ]

        self.assertAlmostEqual(seconds("--latency-us", "1e6"), 63, delta=1)
        self.assertLess(seconds("--type", "F64"), seconds())

    def test_the_table_marks_the_choice_of_each_collective_at_any_scale(self):
        for ranks, hosts in ((100_000, 782), (2**31 - 1, 2**24)):
            words = ["--ranks", str(ranks), "--ranks-per-host", "128"]
            result = self.json("model", *words)
            self.assertEqual((result["hosts"], len(result["collectives"])), (hosts, 8))
            lines = self.sluice("model", *words).stdout.splitlines()
            marked = dict(line.split()[:2] for line in lines if "chosen" in line)
            self.assertEqual(marked, {k: v["chosen"] for k, v in result["collectives"].items()})

    def test_wrong_calls_name_their_cause(self):
        for option, value, cause in (
            ("--ranks", "1", "--ranks: 1 is not from 2"),
            ("--ranks-per-host", "0", "--ranks-per-host: 0"),
            ("--size", "0", "--size: 0"),
            ("--ratio", "0.5", "--ratio: 0.5"),
            ("--link", "10", "bits or bytes"),
            ("--collective", "scan", "allreduce"),
        ):
            self.refused(2, cause, "model", option, value)


if __name__ == "__main__":
    unittest.main()
