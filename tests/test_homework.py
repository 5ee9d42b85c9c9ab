"""`run.py homework`: the roster, the folders, the key's numbers and the worked solutions."""

import re
import shutil
import subprocess
import sys
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.random import RandomState
from scipy import optimize, special, stats
from statsmodels.stats.power import TTestIndPower, TTestPower

from tools import homework, homework_data, homework_key
from tools.homework_example import example
from tools.homework_roster import read_roster
from tools.lessons import NOTEBOOKS, ROOT, read

pytestmark = pytest.mark.xdist_group("homework")  # so that the class is written once

SECRET = "0123456789abcdef" * 2
NAMES = ["=étudiant01", "../student02"]
FOLDERS = ["étudiant01", "student02"]
each_student = pytest.mark.parametrize("student", FOLDERS)


def run(*words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["homework", *map(str, words)])
        patch.setattr(homework_key, "REPLICATES", 39)
        homework.main()


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    home = tmp_path_factory.mktemp("homework")
    (home / "roster.txt").write_text("\n".join(NAMES), "utf-8")
    (home / "secret.txt").write_text(SECRET)
    run(home / "roster.txt", "--secret", home / "secret.txt", home / "class")
    return home / "class"


@pytest.fixture(scope="module")
def key(written):
    return pd.read_excel(written / "key" / "key.xlsx", sheet_name=None)


@pytest.fixture
def case(written, key, student):
    """A student's table as it was handed out, and their rows of one sheet of the key."""

    def find(name, problem):
        path = written / "students" / student / f"simulated_{name}.csv"
        return pd.read_csv(path, comment="#"), key[problem][key[problem]["folder"] == student]

    return find


@pytest.fixture
def roster(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "roster.csv").write_bytes(text.encode(encoding))
        return tmp_path / "roster.csv"

    return save


# Rosters

ROSTERS = {
    "list": "Élève, 01\n\n  student02 \n",
    "list with a title": "Name\r\nÉlève, 01\r\nstudent02\r\n",
    "one quoted column": '"Élève, 01"\rstudent02\r',
    "two columns, no header": "Élève;01\nstudent02;\n",
    "two names": "First name,Last name,Email address\n01,Élève,a\n,student02,b\n,,\n",
    "semicolons": "Name;Vorname;Note\nÉlève;01;1,5\nstudent02;;2,0\n",
    "tabs": '"Last Name"\t"First Name"\t"Username"\n"Élève"\t"01"\t"a"\n"student02"\t""\t"b"\n',
    "gradebook": 'Student,ID\n  Points Possible,\n"Élève, 01",7\nstudent02,8\n"Student, Test",9\n',
    "lines above the header": 'Biology 101\n\nsection,name\n1,"Élève, 01"\n2,student02\n',
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ROSTERS.values(), ids=ROSTERS)
def test_rosters_as_they_are_saved(roster, text, encoding):
    found = [(student.name, student.folder) for student in read_roster(roster(text, encoding))]
    assert found == [("Élève, 01", "Élève_01"), ("student02", "student02")]


def test_a_workbook_and_a_named_column(roster, tmp_path):
    table = pd.DataFrame({"Student ID": [17, 18], "Name": ["student01", None]})
    table.to_excel(tmp_path / "roster.xlsx", index=False)
    found = [student[:2] for student in read_roster(tmp_path / "roster.xlsx")]
    assert found == [("student01", "17"), ("18", "18")]

    path = roster("grupa,imię,ocena\n1,student01,5\n")
    with pytest.raises(SystemExit, match="--column"):
        read_roster(path)
    assert [student.name for student in read_roster(path, ["Imię"])] == ["student01"]
    with pytest.raises(SystemExit, match="no header has"):
        read_roster(path, ["nazwisko"])


def test_every_name_gets_a_safe_folder_of_its_own(roster):
    names = ["a b", "a b", "A B", "a/b", "a b-2", "..", "=1+1", "NUL", "c:\\x", "学生", "é" * 300]
    names += ["é", unicodedata.normalize("NFD", "é"), "NA", "007", "छात्र"]
    students = read_roster(roster("\n".join(names)))
    assert [student.folder for student in students] == [
        *["a_b", "a_b-2", "A_B-3", "a_b-4", "a_b_2", "student", "1_1", "NUL_", "c_x", "学生"],
        *["é" * 30, "é", "é-2", "NA", "007", "छात्र"],
    ]
    assert len({student[:3] for student in students}) == len(names)  # and so draws of its own


def test_an_id_tells_namesakes_from_one_student_listed_twice(roster):
    students = read_roster(roster("name,id\nstudent,01\nstudent,02\nstudent,01\n"))
    assert [(s.id, s.folder) for s in students] == [("01", "student"), ("02", "student-2")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "no students"),
        ("name,id\n", "no students"),
        ('"student01\nstudent02\n', "quotation mark"),
        ("name,id\nstudent, 01,7\n", "more cells than the header"),
        ("PK\0\0", "not text"),
    ],
)
def test_a_bad_roster_is_refused_with_nothing_written(roster, tmp_path, text, message):
    with pytest.raises(SystemExit, match=message):
        run(roster(text), tmp_path / "class")
    assert not (tmp_path / "class").exists()


# The folders and the secret


def test_a_students_folder_holds_problems_and_data_and_no_answer(written):
    first, second = (contents(written / "students" / name) for name in FOLDERS)
    tables = {name for name in first if name.endswith(".csv")}
    assert set(first) - tables == {"README.md", "week_1.ipynb", "week_2.ipynb", "week_3.ipynb"}
    assert {name for name in first if first[name] != second[name]} == tables
    for name in tables:
        assert first[name].startswith(b"# SIMULATED DATA") and first[name].count(b"#") == 1
    text = b"".join(first.values()).decode()
    assert set(re.findall(r"simulated_\w+\.csv", text)) == tables
    assert not re.search(f"(?i)solution|in marking|truth of this|output_type|{SECRET}", text)


def test_neither_the_student_edition_nor_the_site_takes_the_homework():
    assert len(homework.SETS) == 3 and not set(homework.SETS) & set(NOTEBOOKS)


def test_names_stay_text_in_the_key(written):
    sheet = openpyxl.load_workbook(written / "key" / "key.xlsx")["students"]
    assert [(cell.value, cell.data_type) for cell in sheet["B"][1:]] == [(n, "s") for n in NAMES]


def test_the_secret_repeats_the_data_in_any_class(written, roster, tmp_path, monkeypatch):
    monkeypatch.setattr(homework, "answers", lambda experiments: {})
    path = roster(f"latecomer\n{NAMES[1]}\n")
    run(path, tmp_path / "again", "--secret", written / "key" / "secret.txt")
    run(path, tmp_path / "fresh")
    run(path, tmp_path / "other")
    folders = [written, tmp_path / "again", tmp_path / "fresh", tmp_path / "other"]
    old, again, fresh, other = (contents(folder / "students" / FOLDERS[1]) for folder in folders)
    assert again == old and fresh != old and fresh != other


def test_nothing_is_overwritten(written, roster, tmp_path):
    path, before = roster("student01"), contents(written)
    for place in (written, path):
        with pytest.raises(SystemExit, match="in use"):
            run(path, place)
    with pytest.raises(SystemExit, match="would copy"):
        run(path, ROOT / "helpers" / "class")
    with pytest.raises(SystemExit, match="not a secret"):
        run(path, tmp_path / "class", "--secret", path)
    assert contents(written) == before and path.read_text() == "student01"


def test_the_data_follow_their_truths_and_the_truths_differ():
    scores = {"genes": [], "drug": [], "nuclei": [], "dishes": []}  # each is standard Normal
    models = set()
    for seed in range(150):
        table, truths = homework_data.genes(RandomState(seed))
        for gene, (model, true) in truths.items():
            mean = true.get("mu") or true["w1"] * true["mu1"] + (1 - true["w1"]) * true["mu2"]
            scores["genes"].append((table[gene].mean() - mean) / table[gene].sem())
            models.add(model)

        table, truths = homework_data.drug(RandomState(seed))
        model, true = truths[""]
        alpha, b = true["alpha"] * true["alpha fold"], true["b"] * true["b fold"]
        treated = table["mRNA"][table["condition"] == "treated"]
        squares = (treated - alpha * b) ** 2
        scores["drug"].append((squares.mean() - alpha * b * (1 + b)) / squares.sem())
        models.add(model)

        table, truths = homework_data.nuclei(RandomState(seed))
        model, true = truths[""]
        curve, noise = model.split(", ")
        mean = CURVES[curve](table["cell"], true["at 60"], 60, list(true.values())[1])
        spread = true["sigma"] * (mean if noise == "proportional" else 1)
        scores["nuclei"].extend((table["nucleus"] - mean) / spread)
        models.add(model)

        experiment = homework_data.dishes(RandomState(seed))
        truth, paired = experiment.truths[""], experiment.table["day"].nunique() == 4
        between, within = homework_key._true_variances(truth, paired)
        control, treated = log_means(experiment.table)
        error = treated.mean() - control.mean() - np.log(truth.values["fold"])
        scores["dishes"].append(error / np.sqrt((between + within / 115) / 4))
        models.add(paired)
    assert len(models) == 3 + 4 + 6 + 2
    assert [name for name, z in scores.items() if stats.kstest(z, "norm").pvalue < 0.001] == []


# The key, against SciPy and statsmodels

# Each curve by its height h at a diameter x, and one other parameter. That makes h easy to profile.
CURVES = {
    "line": lambda d, h, x, share: h + share * (d - x),
    "power": lambda d, h, x, k: h * (d / x) ** k,
    "pool": lambda d, h, x, phi: (phi**-3 + (h**-3 - phi**-3) * (x / d) ** 3) ** (-1 / 3),
}


def climb(log_likelihood, start):
    """The highest log-likelihood from one start, and where. The parameters are positive."""
    bounds = [(-14, 8)] * len(start)
    found = optimize.minimize(lambda z: -log_likelihood(*np.exp(z)), np.log(start), bounds=bounds)
    return -found.fun, np.exp(found.x)


def nb(y, mu, b):
    return stats.nbinom.logpmf(y, mu / b, 1 / (1 + b)) if b > 1e-6 else stats.poisson.logpmf(y, mu)


def one_nb(y):
    """The mean's estimate is the sample mean, which leaves only b to search for."""
    found = optimize.minimize_scalar(lambda b: -nb(y, y.mean(), b).sum(), bounds=(0, 100))
    return -found.fun, [y.mean(), found.x]


def two_nbs(y, mu1, b1, mu2, b2, odds):
    return (np.logaddexp(np.log(odds) + nb(y, mu1, b1), nb(y, mu2, b2)) - np.log1p(odds)).sum()


def assert_is_the_mixtures_maximum(y, row, height):
    at_estimate = two_nbs(y, row.mu1, row.b1, row.mu2, row.b2, row.w1 / (1 - row.w1))
    assert at_estimate == pytest.approx(height, abs=0.01)
    for share in (0.2, 0.8):
        low, high = np.split(np.sort(y), [int(share * len(y))])
        start = [low.mean(), 2, high.mean(), 5, share / (1 - share)]
        assert climb(lambda *p: two_nbs(y, *p), start)[0] < height + 0.01


def assert_is_ranked(rows, heights, n_params):
    aic = 2 * np.array(n_params) - 2 * np.array(heights)
    expected = np.c_[heights, aic, aic - aic.min(), special.softmax(-aic / 2)]
    found = rows[["log_likelihood", "aic", "delta", "weight"]].to_numpy()
    assert found == pytest.approx(expected, abs=0.005)


def log_means(cells):
    logs = np.log(cells.groupby(["condition", "day"])["mRNA"].mean())
    return logs["control"].to_numpy(), logs["treated"].to_numpy()


@each_student
def test_the_key_to_four_genes(case):
    table, rows = case("genes", "1.1")
    for gene in "ABCD":
        y, own = table[gene].to_numpy(), rows[rows["gene"] == gene].set_index("model")
        mixture = own.loc["two NBs"]
        assert_is_the_mixtures_maximum(y, mixture, mixture.log_likelihood)
        single, estimates = one_nb(y)
        assert own.loc["one NB", ["mu", "b"]].to_list() == pytest.approx(estimates, abs=0.01)
        heights = [stats.poisson.logpmf(y, y.mean()).sum(), single, mixture.log_likelihood]
        assert_is_ranked(own.loc[["Poisson", "one NB", "two NBs"]], heights, [1, 2, 5])


@each_student
def test_the_key_to_the_drug(case):
    table, rows = case("drug", "1.2")
    y, treated = table["mRNA"].to_numpy(), (table["condition"] == "treated").to_numpy()
    free = {"nothing": [], "frequency": ["alpha"], "size": ["b"], "both": ["alpha", "b"]}
    heights = []
    for _, row in rows.iterrows():
        names = free[row["model"]]

        def log_likelihood(alpha, b, *folds, names=names):
            fold = {"alpha": 1, "b": 1} | dict(zip(names, folds, strict=True))
            alphas, sizes = alpha * fold["alpha"] ** treated, b * fold["b"] ** treated
            return stats.nbinom.logpmf(y, alphas, 1 / (1 + sizes)).sum()

        height, estimates = climb(log_likelihood, [3, 10] + [1] * len(names))
        found = row[["alpha", "b", *(f"{name} fold" for name in names)]].to_list()
        assert found == pytest.approx(estimates, rel=0.003)
        heights.append(height)
    assert_is_ranked(rows, heights, [2 + len(free[model]) for model in rows["model"]])


@each_student
def test_the_key_to_the_nuclei(case):
    table, rows = case("nuclei", "2.1")
    d, y, fitted = table["cell"].to_numpy(), table["nucleus"].to_numpy(), rows.iloc[:9]
    cut = 30 * np.log(1 + stats.f.ppf(0.95, 1, 58) / 58)

    def best(model, h, x):
        """The highest log-likelihood of a curve that has the height h at the diameter x."""
        curve, noise = model.split(", ")

        def loss(other):
            mean = CURVES[curve](d, h, x, other)
            if noise == "lognormal":
                sigma = np.sqrt(np.mean(np.log(y / mean) ** 2))
                return -stats.lognorm.logpdf(y, sigma, scale=mean).sum()
            shape = mean if noise == "proportional" else 1
            sigma = np.sqrt(np.mean(((y - mean) / shape) ** 2))
            return -stats.norm.logpdf(y, mean, sigma * shape).sum()

        near = {"line": (h - 12) / x, "power": 0, "pool": h}[curve]
        far = {"line": h / x, "power": 1, "pool": 3 * h if x == 60 else 1.1 * h}[curve]
        options = {"xatol": 1e-9}
        return -optimize.minimize_scalar(loss, bounds=(near, far), options=options).fun

    heights = []
    for _, row in fitted.iterrows():
        model = row["model"]
        found = optimize.minimize_scalar(lambda h, m=model: -best(m, h, 60), bounds=(12, 25))
        heights.append(-found.fun)
        for x in (60, 300):
            ends = row[[f"at {x} low", f"at {x}", f"at {x} high"]]
            losses = [heights[-1] - best(model, h, x) for h in ends]
            assert losses == pytest.approx([cut, 0, cut], abs=0.03)
    assert_is_ranked(fitted, heights, [3] * 9)
    average = special.softmax(heights) @ fitted[["at 60", "at 300"]]
    assert rows.iloc[9][["at 60", "at 300"]].to_list() == pytest.approx(average.to_list(), abs=0.01)


@each_student
def test_the_key_to_the_second_state(case):
    table, rows = case("states", "2.2")
    y, row = table["mRNA"].to_numpy(), rows.iloc[0]
    statistic = row["twice the gain"]
    height = one_nb(y)[0] + statistic / 2
    assert_is_the_mixtures_maximum(y, row, height)
    criteria = row[["AIC, one less two", "BIC, one less two"]].to_list()
    assert criteria == pytest.approx([statistic - 6, statistic - 3 * np.log(120)], abs=0.002)
    assert row["p by χ² (invalid)"] == pytest.approx(stats.chi2.sf(statistic, 3), rel=0.01)
    assert 0 < row["p by bootstrap"] == pytest.approx(row["p by χ² (invalid)"], abs=0.25)


@pytest.mark.parametrize("student", FOLDERS[:1])  # whose second state is clear
def test_the_key_to_the_share_of_low_cells(case):
    table, rows = case("states", "2.2")
    y, row = table["mRNA"].to_numpy(), rows.iloc[0]
    height = one_nb(y)[0] + row["twice the gain"] / 2
    for w in row[["w1 low", "w1 high"]]:
        start = [row.mu1, row.b1 + 1, row.mu2, row.b2 + 1]
        held = climb(lambda *p, w=w: two_nbs(y, *p, w / (1 - w)), start)[0]
        assert height - held == pytest.approx(1.92, abs=0.05)


@each_student
def test_the_key_to_the_dishes(case, student):
    cells, rows = case("dishes", "3.1")
    paired = cells["day"].nunique() == 4
    assert paired == (student == FOLDERS[1])  # the secret was chosen to give one of each
    fits = cells.groupby(["condition", "day"])["mRNA"].apply(lambda y: one_nb(y.to_numpy())[1])
    logs = np.log(pd.DataFrame(fits.to_list(), fits.index, ["mu", "b"]))
    logs["alpha"] = logs["mu"] - logs["b"]
    right = rows[rows["analysis"] == ("paired by day" if paired else "unpaired dishes")]
    assert sorted(right["parameter"]) == ["alpha", "b", "mu"]
    for _, row in right.iterrows():
        a, b = logs.loc["treated", row["parameter"]], logs.loc["control", row["parameter"]]
        test = stats.ttest_rel(a, b) if paired else stats.ttest_ind(a, b, equal_var=False)
        expected = [*np.exp([a.mean() - b.mean(), *test.confidence_interval()]), test.pvalue]
        found = row[["fold", "fold low", "fold high", "p_value"]].to_list()
        assert found == pytest.approx(expected, rel=0.01)


@each_student
def test_the_key_to_the_plan(case):
    cells, rows = case("dishes", "3.2")
    paired = cells["day"].nunique() == 4
    control, treated = log_means(cells)
    apart = control.var(ddof=1) + treated.var(ddof=1)
    seen = np.var(treated - control, ddof=1) if paired else apart
    counts = [dish.to_numpy() for _, dish in cells.groupby("dish")["mRNA"]]
    from_cells = 2 * np.mean([(stats.sem(y) / y.mean()) ** 2 for y in counts])
    degrees = 3 if paired else 6
    upper = seen * degrees / stats.chi2.isf(0.8, degrees)
    between = rows.groupby("variances from")["between"].first()[["pilot", "pilot, cautious"]]
    expected = np.maximum([seen - from_cells, upper - from_cells], 0)
    assert between.to_list() == pytest.approx(expected, rel=0.01)

    for _, row in rows.iterrows():
        k, n = row["dishes a condition"], row["cells a dish"]
        sd = np.sqrt((row["between"] + row["within"] / n) / (1 if paired else 2))
        test = TTestPower() if paired else TTestIndPower()
        fewer, enough = test.power(np.log(1.25) / sd, np.r_[k - 1, k], 0.025, alternative="larger")
        assert fewer < 0.803 and enough > 0.797 and row["power"] == pytest.approx(enough, abs=0.003)
        assert row["hours"] == 2 * k * 3 + 2 * k * n / 100


# The problem sets


@pytest.mark.parametrize("path", homework.SETS, ids=lambda path: path.stem)
def test_each_problem_has_a_rubric_of_ten_points_and_a_solution(path):
    cells = read(path).cells
    problems = [cell.source for cell in cells if cell.source.startswith("## Problem")]
    points = [sum(map(int, re.findall(r"^\| (\d) \|", text, re.M))) for text in problems]
    assert points == [10, 10]
    worked = [cell for cell in cells if "solution" in cell.metadata.get("tags", [])]
    numbers = re.findall(r"### Solution (\d\.\d)", "".join(cell.source for cell in worked))
    assert numbers == [number for number in homework_key.PROBLEMS if number[0] == path.stem[-1]]
    assert all(cell.execution_count for cell in cells if cell.cell_type == "code")


def test_the_draws_have_not_moved():
    """If they had, no secret would repeat its class's data."""
    for name, text in homework_data.as_files(example()).items():
        assert (ROOT / "notebooks" / "homework" / name).read_text("utf-8") == text
    genes = homework_data.simulate(SECRET, "student01", "", 0)["genes"].table
    assert genes.sum().to_list() == [9362, 18960, 9627, 16870]


def test_the_worked_solutions_under_strict_nbval(tmp_path):
    shutil.copy(ROOT / "conftest.py", tmp_path)
    shutil.copytree(ROOT / "notebooks" / "homework", tmp_path / "homework")
    command = [sys.executable, "-m", "pytest", "-q", "--nbval", "--nbval-current-env"]
    command += [f"homework/{path.name}" for path in homework.SETS]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    cells = [cell for path in homework.SETS for cell in read(path).cells]
    n = sum(cell.cell_type == "code" for cell in cells)
    assert f"{n} passed" in result.stdout and result.returncode == 0, result.stdout[-6000:]
