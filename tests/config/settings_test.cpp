#include "config/settings.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cfenv>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "config/error.h"
#include "config/table.h"

namespace sluice {
namespace {

using namespace std::string_literals;

Settings with(const Environment& environment) { return load_settings(environment).settings; }

std::string shown(const std::string& name, const std::string& value) {
  return find_setting(name)->show(with({{name, value}}));
}

std::string refusal(const Environment& environment) {
  try {
    load_settings(environment);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

testing::AssertionResult has(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << part << "\nis not in\n" << text;
}

struct Case {
  std::string name;
  std::string typed;
  std::string expected;
};

TEST(Settings, HaveTheirDocumentedDefaults) {
  const Settings settings = with({});
  EXPECT_EQ(settings.mode, Mode{});
  EXPECT_EQ(settings.min_bytes, 16384U);
  EXPECT_EQ(settings.policy, Policy::automatic);
  EXPECT_FALSE(settings.selects_file("out.dat"));
}

TEST(Settings, ReadEverySpellingAndTheirOwn) {
  for (const auto& [name, typed, expected] : std::vector<Case>{
           {"SLUICE_MODE", " ABS : 1E-4\r", "abs:0.0001"},
           {"SLUICE_MODE", "abs:+1d-4", "abs:0.0001"},
           {"SLUICE_MODE", "Ratio:8, rel:.5", "rel:0.5,ratio:8"},
           {"SLUICE_MODE", "ratio:8,abs:0", "lossless"},
           {"SLUICE_MODE", "Off", "off"},
           {"SLUICE_MODE", "", "lossless"},
           {"SLUICE_MIN_BYTES", "16KiB", "16k"},
           {"SLUICE_MIN_BYTES", "16384", "16k"},
           {"SLUICE_MIN_BYTES", "1.5 MB", "1536k"},
           {"SLUICE_MIN_BYTES", "0", "0"},
           {"SLUICE_LINK", "25GBit", "25gbit"},
           {"SLUICE_LINK", "100 Mbit/s", "0.1gbit"},
           {"SLUICE_LINK", "3GB/s", "24gbit"},
           {"SLUICE_LINK", "3Gb/s", "3gbit"},
           {"SLUICE_FILL", "1e36, -1,-1", "-1,1e+36"},
           {"SLUICE_FILL", "NONE", "none"},
           {"SLUICE_VERIFY", "Yes", "on"},
           {"SLUICE_POLICY", "ALWAYS", "always"},
           {"SLUICE_FILES", " *.Dat , my out*, ", "*.Dat,my out*"},
           {"SLUICE_REPORT", "StdErr", "stderr"},
           {"SLUICE_REPORT", "My Report.json", "My Report.json"},
           {"SLUICE_THREADS", " Auto", "auto"},
           {"SLUICE_THREADS", "12 ", "12"},
           {"SLUICE_STARTUP_TIMEOUT", "2.5s", "2.5"},
           {"SLUICE_RULES", "MODE = abs:1, rel:0.5 Tag = 3 - 5;", "tag=3-5 mode=abs:1,rel:0.5"},
           {"SLUICE_RULES", "call=send,type=F32,mode=off", "call=send type=f32 mode=off"},
           {"SLUICE_RULES", "comm=x y mode=off\r\n file=\"a;b\" mode=off",
            "comm='x y' mode=off; file='a;b' mode=off"},
       }) {
    EXPECT_EQ(shown(name, typed), expected) << typed;
    EXPECT_EQ(shown(name, expected), expected);
  }
  EXPECT_EQ(with({{"SLUICE_LINK", "10gbit"}}).link_bytes_per_second, 1.25e9);
}

TEST(Settings, NameTheFaultAndWhatTheyAccept) {
  for (const auto& [name, typed, expected] : std::vector<Case>{
           {"SLUICE_MODE", "fast", "not a mode"},
           {"SLUICE_MODE", "abs", "lacks its number"},
           {"SLUICE_MODE", "abs:", "not a number"},
           {"SLUICE_MODE", "abs:1e-4x", "not a number"},
           {"SLUICE_MODE", "abs:0,001", "decimal point"},
           {"SLUICE_MODE", "abs:-1", "at least 0"},
           {"SLUICE_MODE", "abs:nan", "finite"},
           {"SLUICE_MODE", "abs:1e999", "finite"},
           {"SLUICE_MODE", "abs:1e-999", "finite"},
           {"SLUICE_MODE", "ratio:0.5", "at least 1"},
           {"SLUICE_MODE", "abs:1,abs:2", "twice"},
           {"SLUICE_MODE", "lossless,abs:2", "alone"},
           {"SLUICE_MODE_SEND", "pwrel:-0.1", "at least 0"},
           {"SLUICE_CODEC", "ZIP", "is not a codec"},
           {"SLUICE_TRANSPORT", "pigeon", "not a transport"},
           {"SLUICE_MIN_BYTES", "-1", "negative"},
           {"SLUICE_MIN_BYTES", "16q", "unit"},
           {"SLUICE_MIN_BYTES", "16.384", "whole"},
           {"SLUICE_MIN_BYTES", "1e308t", "more than"},
           {"SLUICE_LINK", "25", "bits or bytes"},
           {"SLUICE_LINK", "0gbit", "possible"},
           {"SLUICE_FILL", "1,2,3,4,5", "5 fill values"},
           {"SLUICE_VERIFY", "maybe", "neither"},
           {"SLUICE_THREADS", "0", "range"},
           {"SLUICE_THREADS", "4294967298", "range"},
           {"SLUICE_STARTUP_TIMEOUT", "0", "range"},
           {"SLUICE_FILES", "*.dat,\u00a0out*", "no-break space"},
           {"SLUICE_FILES", std::string(70000, 'a'), "64 KiB"},
           {"SLUICE_RULES", "mode=off; tag=1", "in rule 2, it has no mode"},
           {"SLUICE_RULES", "tags=1 mode=off", "not a key"},
           {"SLUICE_RULES", "tag=5-1 mode=off", "backwards"},
           {"SLUICE_RULES", "tag=1 mode=off tag=2 mode=off", "semicolon"},
           {"SLUICE_RULES", "call=bcast tag=1 mode=off", "only call=send"},
           {"SLUICE_RULES", "comm= mode=abs:1", "has no value"},
           {"SLUICE_RULES", "type=bytes mode=abs:1", "never lossy"},
       }) {
    const std::string message = refusal({{name, typed}});
    EXPECT_TRUE(message.starts_with(name + " is ")) << message;
    EXPECT_TRUE(has(message, expected));
    EXPECT_TRUE(has(message, find_setting(name)->accepts));
    EXPECT_LT(message.size(), 600U);
  }
}

TEST(Settings, SuggestTheNearestName) {
  for (const auto& [typed, meant] : Environment{{"SLUICE_MOED", "SLUICE_MODE?"},
                                                {"SLUICE_minbytes", "SLUICE_MIN_BYTES?"},
                                                {"SLUICE_CONF", "SLUICE_CONFIG?"}}) {
    const LoadedSettings loaded = load_settings({{typed, "abs:1"}});
    ASSERT_EQ(loaded.warnings.size(), 1U);
    EXPECT_TRUE(has(loaded.warnings[0], meant));
    EXPECT_FALSE(loaded.settings.mode.lossy());
  }
}

TEST(Settings, AgreeWhenOnlySpellingOrLocalChoicesDiffer) {
  const auto shared = [](const Environment& environment) {
    std::string text;
    for (const auto& [name, value] : shared_settings(with(environment))) text += name + value;
    return text;
  };
  const std::string base = shared({{"SLUICE_MODE", "abs:0.5"}});
  EXPECT_EQ(base, shared({{"SLUICE_MODE", "ABS:5e-1"}, {"SLUICE_DEVICE", "cpu"}}));
  EXPECT_NE(base, shared({{"SLUICE_MODE", "abs:0.5000000000000001"}}));
}

TEST(Settings, LeaveTheProgramsArithmeticAlone) {
  for (const int rounding : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    std::feclearexcept(FE_ALL_EXCEPT);
    std::fesetround(rounding);
    feenableexcept(FE_ALL_EXCEPT);
    const Settings settings =
        with({{"SLUICE_MODE", "abs:0.1,rel:0.3"}, {"SLUICE_LINK", "0.1gbit"}});
    const auto shared = shared_settings(settings);
    const Mode mode = parse_mode("abs:0.7");
    const std::string overflow = refusal({{"SLUICE_MODE", "abs:1e999"}});
    const int flags = std::fetestexcept(FE_ALL_EXCEPT);
    const int rounding_after = std::fegetround();
    std::fesetenv(FE_DFL_ENV);
    EXPECT_EQ(flags, 0);
    EXPECT_EQ(rounding_after, rounding);
    EXPECT_EQ(settings.mode, (Mode{.abs = 0.1, .rel = 0.3}));
    EXPECT_EQ(mode.abs, 0.7);
    EXPECT_EQ(shared[0].value, "abs:0.1,rel:0.3");
    EXPECT_TRUE(has(overflow, "finite"));
  }
}

TEST(Settings, ReadBackWhatTheyShowOfRandomText) {
  const std::vector<std::string> pieces{"mode=off", "comm=", "file=", "tag=", "abs:", "1",
                                        "-",        "k",     "gbit",  ".",    ",",    " ",
                                        ";",        "'",     "\"",    "a"};
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 30000; ++round) {
    const std::string name = std::array{"SLUICE_RULES", "SLUICE_MODE", "SLUICE_FILL", "SLUICE_LINK",
                                        "SLUICE_MIN_BYTES"}[round % 5];
    std::string text = name == "SLUICE_RULES" ? "mode=off comm=" : "";
    for (auto count = 1 + random() % 5; count > 0; --count)
      text += pieces[random() % pieces.size()];
    if (refusal({{name, text}}) != "accepted") continue;
    ++accepted;
    ASSERT_EQ(shown(name, shown(name, text)), shown(name, text)) << text;
  }
  EXPECT_GT(accepted, 1000);
}

std::string mode_for(const Settings& settings, const Traffic& traffic) {
  return to_string(settings.mode_for(traffic));
}

TEST(Modes, CanBePointwiseAndForHalves) {
  const Settings halves = with({{"SLUICE_RULES", "type=BF16 mode=PwRel:0.01,abs:2"}});
  EXPECT_EQ(mode_for(halves, {Family::send, Type::bf16}), "abs:2,pwrel:0.01");
  EXPECT_EQ(mode_for(halves, {Family::send, Type::f16}), "lossless");
}

TEST(Modes, TurnBroadcastsAndFilesLossyOnlyByName) {
  const Traffic bcast{Family::bcast, Type::f64};
  const Traffic file{.family = Family::file_write, .type = Type::f64, .file = "out/a.viz"};
  const Settings general =
      with({{"SLUICE_MODE", "abs:1"}, {"SLUICE_RULES", "type=f64 mode=abs:2"}});
  EXPECT_EQ(mode_for(general, {Family::gather, Type::f32}), "abs:1");
  EXPECT_EQ(mode_for(general, {Family::gather, Type::f64}), "abs:2");
  EXPECT_EQ(mode_for(general, bcast), "lossless");
  EXPECT_EQ(mode_for(general, file), "lossless");
  EXPECT_EQ(mode_for(with({{"SLUICE_MODE", "off"}}), bcast), "off");

  const Settings own = with({{"SLUICE_MODE_BCAST", "abs:3"}, {"SLUICE_FILE_MODE", "abs:4"}});
  EXPECT_EQ(mode_for(own, bcast), "abs:3");
  EXPECT_EQ(mode_for(own, file), "abs:4");

  const Settings named = with({{"SLUICE_RULES", "call=bcast mode=abs:5; file=*.viz mode=abs:6"}});
  EXPECT_EQ(mode_for(named, bcast), "abs:5");
  EXPECT_EQ(mode_for(named, file), "abs:6");
  EXPECT_EQ(mode_for(named, {Family::send, Type::f64}), "lossless");

  const Settings guarded =
      with({{"SLUICE_MODE_BCAST", "abs:3"}, {"SLUICE_RULES", "mode=lossless"}});
  EXPECT_EQ(mode_for(guarded, bcast), "lossless");
}

TEST(Modes, ComeFromTheFirstRuleThatMatches) {
  const Settings settings = with({{"SLUICE_MODE_SEND", "abs:9"},
                                  {"SLUICE_RULES", "tag=10-19 mode=abs:1; comm=halo* mode=abs:2"}});
  EXPECT_EQ(mode_for(settings, {Family::send, Type::f32, "halo x", 10}), "abs:1");
  EXPECT_EQ(mode_for(settings, {Family::send, Type::f32, "halo x", 19}), "abs:1");
  EXPECT_EQ(mode_for(settings, {Family::send, Type::f32, "halo x", 20}), "abs:2");
  EXPECT_EQ(mode_for(settings, {Family::gather, Type::f32, "halo"}), "abs:2");
  EXPECT_EQ(mode_for(settings, {Family::send, Type::f32, "world", 9}), "abs:9");
}

TEST(Files, MatchByWholeNameOrLastPart) {
  const Settings settings = with({{"SLUICE_FILES", "ckpt.?, /scratch/*.dat"}});
  EXPECT_TRUE(settings.selects_file("ckpt.1"));
  EXPECT_TRUE(settings.selects_file("/run/ckpt.1"));
  EXPECT_TRUE(settings.selects_file("/scratch/a.dat"));
  EXPECT_FALSE(settings.selects_file("a.dat"));
  EXPECT_FALSE(settings.selects_file("ckpt.1/index"));
}

class SettingsFile : public testing::Test {
 protected:
  Environment holding(const std::string& text, Environment more = {}) {
    std::ofstream(path_, std::ios::binary) << text;
    more["SLUICE_CONFIG"] = path_;
    return more;
  }
  void TearDown() override { std::filesystem::remove(path_); }

  std::string path_ = fmt::format("{}sluice-{}.conf", testing::TempDir(), getpid());
};

TEST_F(SettingsFile, IsReadAsPeopleWriteIt) {
  for (const char* text :
       {"SLUICE_MODE=abs:2", "\xEF\xBB\xBFSLUICE_MODE=abs:2\r\n", "# a=b\r\rSLUICE_MODE=abs:2\r",
        "\n\n\t sluice_mode = abs:2  # it's so\n", "export  SLUICE_MODE=\"abs:2\" # so",
        "SLUICE_MODE='abs:2'\nSLUICE_MODE=ABS:2.0\n"}) {
    const LoadedSettings loaded = load_settings(holding(text));
    EXPECT_EQ(loaded.settings.mode.abs, 2) << text;
    EXPECT_TRUE(loaded.warnings.empty());
  }
  EXPECT_EQ(with(holding("SLUICE_REPORT=run#1.json")).report, "run#1.json");
  EXPECT_EQ(with(holding("SLUICE_REPORT='run #1'")).report, "run #1");
  const auto rules = "SLUICE_RULES=\"\n tag=1 mode=off # one\n # \"two\"\n tag=2 mode=off\n\"\n";
  EXPECT_EQ(to_string(with(holding(rules)).rules), "tag=1 mode=off; tag=2 mode=off");
}

TEST_F(SettingsFile, LosesToTheEnvironment) {
  const LoadedSettings loaded =
      load_settings(holding("SLUICE_MODE=abs:2\nSLUICE_VERIFY=on", {{"SLUICE_MODE", "abs:3"}}));
  EXPECT_EQ(loaded.settings.mode.abs, 3);
  EXPECT_TRUE(loaded.settings.verify);
  EXPECT_EQ(loaded.origins.at("SLUICE_VERIFY"), path_ + ":2");
}

TEST_F(SettingsFile, GivesTheLineOfAFault) {
  EXPECT_TRUE(has(refusal(holding("\r\nSLUICE_MODE=fast")), "SLUICE_MODE (" + path_ + ":2)"));
  EXPECT_TRUE(has(refusal(holding("SLUICE_MODE abs:1")), ":1): \"SLUICE_MODE abs:1\" is not"));
  EXPECT_TRUE(has(refusal(holding("SLUICE_MODE='abs:1\n\n")), ":1): a quote is not closed"));
  EXPECT_TRUE(has(refusal(holding("SLUICE_MODE=abs:1\nSLUICE_MODE=abs:2")), "another value"));
  EXPECT_TRUE(has(refusal(holding("\xFF\xFES\0L\0"s)), "UTF-8"));
  EXPECT_TRUE(has(refusal(holding(std::string(300000, '\n'))), "256 KiB"));
  EXPECT_TRUE(has(refusal({{"SLUICE_CONFIG", path_ + ".absent"}}), "No such file"));
  EXPECT_TRUE(has(refusal({{"SLUICE_CONFIG", testing::TempDir()}}), "directory"));
  EXPECT_TRUE(has(load_settings(holding("mode=abs:1")).warnings.at(0), "mean SLUICE_MODE?"));
}

TEST(ManualPage, HoldsTheTable) {
  std::string table =
      "| Setting | Default | Accepts | Meaning | Ranks must agree |\n"
      "| --- | --- | --- | --- | --- |\n";
  for (const SettingRow& row : setting_table()) {
    const std::string accepts = row.accepts == accepted_modes() ? "a [mode](#modes)" : row.accepts;
    table += fmt::format("| `{}` | {} | {} | {} | {} |\n", row.name, row.default_value, accepts,
                         row.help, row.scope == Scope::job ? "yes" : "no");
  }
  std::ostringstream page;
  page << std::ifstream(SETTINGS_PAGE).rdbuf();
  EXPECT_NE(page.str().find(table + "\n"), std::string::npos) << "The page must hold:\n" << table;
}

}  // namespace
}  // namespace sluice
