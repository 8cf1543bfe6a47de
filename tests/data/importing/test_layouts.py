"""Files as vendors and spreadsheets save them. All figures here are made up."""

import gzip
import io
import zipfile

import openpyxl
import pandas as pd
import pytest

from basisline.data import (
    InputError,
    Store,
    Synthetic,
    import_files,
    synthetic_market,
)
from basisline.data.exchange.codes import is_continuous, normal_code
from basisline.data.funds.portfolio import with_portfolio
from basisline.data.reading import sheets

CLEAN = [
    "2021-03-12,000300,1200.5,1230.0,1190.0,1210.25,5000.0",
    "2021-03-15,000300,1211.0,1250.0,1205.0,1240.0,12000.0",
]
HEADER = "date,symbol,open,high,low,close,volume\n"
CFFEX = (
    "合约代码,今开盘,最高价,最低价,成交量,成交金额,持仓量,持仓变化,今收盘,今结算,前结算,涨跌1,涨跌2,"
    "隐含波动率(%),Delta\n"
    "IF2402    ,3300,3320,3290,70,6930.5,900,-4,3310,3308.2,3301,9,7.2,--,--\n"
    "小计,,,,70,6930.5,900\n"
    "T2403     ,102,103,101,5,510,9,1,102.5,102.4,102,.5,.4,--,--\n"
    "IO2402-P-3200 ,,,,0,0,13,0,.8,.6,null,,,,-0.1\n"
    "合计,,,,75,7440.5,922\n"
)
FUTURE = "2024-01-02,IF2402,3300.0,3320.0,3290.0,3310.0,3308.2,70.0,900.0"
# The third Friday, 2024-02-16, was a holiday.
OPTION = "2024-01-02,000300,IO2402-P-3200,2024-02-19,P,3200.0,0.8,0.6,0.0,13.0"


@pytest.fixture
def load(tmp_path):
    def load(content, name="file.csv", **options):
        source = content
        if not isinstance(content, pd.DataFrame):
            source = tmp_path / name
            source.write_bytes(content if isinstance(content, bytes) else content.encode("gb18030"))
        load.result = import_files([source], tmp_path / "store", **options)
        return [
            line
            for table in load.result.tables.index
            for line in Store(tmp_path / "store")
            .table(table)
            .to_csv(index=False, header=False)
            .splitlines()
        ]

    return load


def workbook(*pages):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in pages:
        page = book.create_sheet()
        for row in rows:
            page.append(row)
    book.save(file)
    return file.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


SAME_AS_CLEAN = {
    "wind": "代码,名称,日期,开盘价(元),最高价(元),最低价(元),收盘价(元),成交额(百万),成交量(万股)\n"
    '000300.SH,沪深300,2021-03-12,"1,200.50","1,230.00","1,190.00","1,210.25",7,0.5\n'
    '000300.SH,沪深300,2021-03-15,"1,211.00","1,250.00","1,205.00","1,240.00",8,1.2\n'
    ",,,,,,,,\n数据来源:Wind,,,,,,,,\n",
    "wind db": "S_INFO_WINDCODE,TRADE_DT,S_DQ_OPEN,S_DQ_HIGH,S_DQ_LOW,S_DQ_CLOSE,S_DQ_VOLUME\n"
    "399300.SZ,20210312,1200.5,1230,1190,1210.25,5000\n399300.SZ,20210315,1211,1250,1205,1240,12000",
    "tongdaxin": "000300 沪深300 日线 前复权\r\n   日期\t 开盘\t 最高\t 最低\t 收盘\t 成交量\r\n"
    "03/12/2021,1200.5,1230,1190,1210.25,50\r\n03/15/2021,1211,1250,1205,1240,120\r\n"
    "#数据来源:通达信\r\n",
    "tongdaxin chart": "   沪深300 (000300)\n\n"
    " 时间\t 开盘\t 最高\t 最低\t 收盘\t 成交量\t MA.MA1\n\n"
    " 2021/03/12\t1200.5\t1230\t1190\t1210.25\t50\t\n 2021/03/15\t1211\t1250\t1205\t1240\t120\t9\n"
    "数据来源:通达信\n",
    "tushare": ",ts_code,trade_date,close,open,high,low,vol\n"
    "0,000300.SH,20210315,1240,1211,1250,1205,120\n1,000300.SH,20210312,1210.25,1200.5,1230,1190,50",
    "joinquant": ",code,open,close,high,low,volume,money\n"
    "2021-03-12 00:00:00,000300.XSHG,1200.5,1210.25,1230,1190,5e3,1\n"
    "2021-03-15 00:00:00,000300.XSHG,1211,1240,1250,1205,12K,1\n",
    "european": "sep=;\nReport\n\nVOLUME;Close;Low;High;Open;Ticker;Trade Date\n"
    "12.000;1.240,00;1.205;1.250;1.211;300;15.03.2021\n5.000;1.210,25;1.190;1.230;1.200,5;300;"
    "12.03.2021\n17.000;;;;;;Total\n",
    "resset": "指数代码_IdxCd,交易日期_TrdDt,昨收盘(元/点)_PrevClPr,开盘价(元/点)_OpPr,"
    "最高价(元/点)_HiPr,最低价(元/点)_LoPr,收盘价(元/点)_ClPr,成交量(万股)_TrdVol,收盘价_MA5\n"
    "300,2021-03-12,1,1200.5,1230,1190,1210.25,.5,9\n300,2021-03-15,1,1211,1250,1205,1240,1.2,9\n",
    "units joined on": "日期,代码,开盘价元,最高价_点,low_cny,Close CNY,成交量万手\n"
    "2021-03-12,300,1200.5,1230,1190,1210.25,.005\n2021-03-15,300,1211,1250,1205,1240,.012\n",
    "two files joined": f"{HEADER}44267{CLEAN[0][10:]}\n{HEADER}15-Mar-21{CLEAN[1][10:]}\n",
    "csindex": "日期Date,指数代码Index Code,开盘Open,最高High,最低Low,收盘Close,"
    "成交量\uff08万手\uff09Volume(M Shares)\n"
    "20210312,000300,1200.5,1230,1190,1210.25,0.005\n20210315,000300,1211,1250,1205,1240,0.012\n",
    "csmar": "Indexcd,Idxtrd01,Idxtrd02,Idxtrd03,Idxtrd04,Idxtrd05,Idxtrd06\n"
    "000300,2021-03-12,1200.5,1230,1190,1210.25,.5\n000300,2021-03-15,1211,1250,1205,1240,1.2\n",
    "csmar with its rows of names and units": "Indexcd,Idxtrd01,Idxtrd02,Idxtrd03,Idxtrd04,"
    "Idxtrd05,Idxtrd06\n指数代码,交易日期,开盘指数,最高指数,最低指数,收盘指数,成份证券成交量\n"
    + "没有单位,"
    * 6
    + "万股\n"
    "000300,2021-03-12,1200.5,1230,1190,1210.25,.5\n000300,2021-03-15,1211,1250,1205,1240,1.2\n",
    "tushare's older layout": ",date,open,close,high,low,volume,code\n"
    "0,2021-03-12,1200.5,1210.25,1230,1190,50,sh000300\n1,2021-03-15,1211,1240,1250,1205,120,300\n",
    "zeros before the listing": f"{HEADER}2021-03-11,000300,0,0,0,0,0\n" + "\n".join(CLEAN),
    "spaces": (HEADER + "\n".join(CLEAN)).replace(",", "   "),
    "lots in a row of units": f"{HEADER},,点,点,点,点,手\n"
    "2021年3月12日,sh.000300,1200.5,1230,1190,1210.25,50\n"
    '"Mar 15, 2021",SH000300,1211,1250,1205,1240,120\n',
}


@pytest.mark.parametrize("layout", SAME_AS_CLEAN)
def test_every_layout_gives_the_clean_rows(load, layout):
    assert load(SAME_AS_CLEAN[layout]) == CLEAN


@pytest.mark.parametrize(
    ("form", "code"),
    [
        ("SSE.000300.{}", "000300"),
        ("000300.SH_{}", "000300"),
        ("{}_000300", "000300"),
        ("沪深300 {}", "000300"),
        ("SPY.{}", "SPY"),
        ("{}_BRK-B", "BRK-B"),
        ("\"('{}', 'SPY')\"", "SPY"),
    ],
)
def test_a_heading_may_join_its_field_to_a_code(load, form, code):
    headings = ",".join(map(form.format, ("Open", "High", "Low", "Close", "Volume", "Close_MA5")))
    text = f"date,{headings},Remarks\n" + "".join(f"{row},9,1\n" for row in CLEAN)
    assert load(text.replace(",000300,", ",")) == [row.replace("000300", code) for row in CLEAN]


def test_tqsdks_headings_give_each_contract_its_closing_open_interest(load):
    fields = ("close", "volume", "open_oi", "close_oi")
    codes = ("CFFEX.IF2303", "CFFEX.IC2303", "KQ.m@CFFEX.IF")
    headings = ",".join(f"{code}.{field}" for code in codes for field in fields)
    row = "2023-01-03 00:00:00.000000000,3900,5,60,61,5900,6,70,71,3901,7,80,81"
    assert load(f"datetime,{headings}\n{row}\n") == [
        "2023-01-03,IC2303,,,,5900.0,,6.0,71.0",
        "2023-01-03,IF2303,,,,3900.0,,5.0,61.0",
        "2023-01-03,IF.MAIN,,,,3901.0,7.0",
    ]


def test_a_chinese_name_or_ressets_share_code_may_be_joined_to_a_field(load):
    assert load("股票代码_Stkcd,日期_Date,收盘价_Clpr\n905,2023-03-01,7.5\n") == [
        "2023-03-01,000905.SZ,,,,7.5,"
    ]
    assert "2023-03-01,000016,,,,2700.0," in load("日期,上证50收盘价\n2023-03-01,2700\n")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Price,Close,Volume\nTicker,{0},{0}\nDate,,\n2021-03-12,4,5000\n", "a.csv"),
        ("Ticker,{0},{0}\nPrice,Close,Volume\nDate,,\n2021-03-12,4,5000\n", "a.csv"),
        ("Date,Close,Adj Close,Volume\n2021-03-12,4,4,5000\n", "a.csv"),
        ("Date,Close,High,Low,Open,Volume\n2021-03-12,4,4,4,4,5000\n", "a.csv"),
        ("Date,Ticker,Close,Volume\n2021-03-12,{0},4,5000\n", "a.csv"),
        ("Date,Close,Volume\n2021-03-12,4,5000\n", "{0}.csv"),
    ],
)
def test_yahoos_volumes_are_left_out_for_a_chinese_index_and_kept_for_a_fund(load, text, name):
    for code in ("000300.SS", "510300.SS"):
        rows = load(text.format(code), name.format(code), symbol=code)
    assert [row.rpartition(",")[2] for row in rows[:2]] == ["", "5000.0"]


def test_frames_parquet_and_workbooks_give_the_clean_rows(load):
    frame = pd.read_csv(io.StringIO(HEADER + "\n".join(CLEAN)), parse_dates=["date"])
    rows = [[None, *frame], *([None, *row] for row in frame.to_numpy().tolist())]
    for content in (
        frame,
        frame.set_index(["date", "symbol"]),
        frame.set_index("date").rename_axis(None).tz_localize("Asia/Shanghai"),
        frame.to_parquet(),
        workbook([["Notes on the export"]], [[], *rows]),
    ):
        assert load(content) == CLEAN
        assert load.result.tables.loc["spot", "read"] == 2


@pytest.mark.parametrize("backwards", [False, True])
def test_series_side_by_side_take_the_measure_above_them(load, backwards):
    rows = [
        [None, "收盘价\n[单位] 元", None, "市盈率", None],
        ["时间", "沪深300", "自选", "沪深300", "自选"],
        [pd.Timestamp("2021-03-12"), 1210.25, "--", 14, 15],
        [pd.Timestamp("2021-03-15"), 1240, 77, 16, 17],
    ]
    assert load(workbook([row[::-1] if backwards else row for row in rows])) == [
        "2021-03-12,000300,,,,1210.25,",
        "2021-03-15,000300,,,,1240.0,",
        "2021-03-15,自选,,,,77.0,",
    ]


@pytest.mark.parametrize(
    "text",
    [
        '证券代码,"收盘价\n[交易日期] 2021-03-12"\n000300.SH,1210\n510300.SH,3.5\n',
        "日期,000300.SH,510300.SH\n2021-03-12,1210,3.5\n",
        "日期,000300.SH,510300.SH,Remarks\n2021-03-12,1210,3.5,checked\n",
        "指标名称,沪深300:收盘价,510300:收盘价,510300:市盈率\n频率,日,日,日\n2021-03-12,1210,3.5,9\n",
        "收盘价\n名称,甲,乙\n代码,000300.SH,510300.SH\n单位,点,元\n2021-03-12,1210,3.5\n",
    ],
)
def test_sheets_of_several_codes_give_each_its_close(load, text):
    assert load(text) == ["2021-03-12,000300,,,,1210.0,", "2021-03-12,510300,,,,3.5,"]


def test_the_exchanges_csv_zip_and_xml_agree(load):
    xml = (
        '<?xml version="1.0"?><dailydatas><dailydata><instrumentid>IF2402</instrumentid>'
        "<tradingday>20240102</tradingday><closeprice>3310</closeprice>"
        "<presettlementprice>1</presettlementprice><settlementprice>3308.2</settlementprice>"
        "<expiredate></expiredate></dailydata></dailydatas>"
    )
    assert load(CFFEX, "20240102_1.csv") == [OPTION, FUTURE]
    assert any("1 rows of bond" in line for line in load.result.skipped)
    assert load(zipped({"20240102_1.csv": CFFEX.encode("gbk")}), "202401.zip") == [OPTION, FUTURE]
    assert load(gzip.compress(xml.encode()), "index.xml.gz") == [FUTURE]
    assert load.result.tables.loc["futures"].tolist() == [1, 0, 0]


def test_zeros_in_a_sheet_of_contracts_are_days_without_a_listing(load):
    rows = load(",IF2102.CFE,IF2104.CFE\n2021/2/19,1200,0.00\n2021/2/22,0.00,1210\n")
    assert rows == ["2021-02-19,IF2102,,,,1200.0,,,", "2021-02-22,IF2104,,,,1210.0,,,"]
    assert (len(load.result.read), len(load.result.skipped)) == (1, 1)


def test_a_sheet_of_the_exchanges_options_takes_their_terms_from_the_codes(load):
    rows = load("收盘价,IO2402-P-3200.CFE\n2024-01-02,0.8\n")
    assert rows == ["2024-01-02,000300,IO2402-P-3200,2024-02-19,P,3200.0,0.8,,,"]


def test_continuous_rows_under_a_heading_of_contracts_are_parted_from_them(load):
    rows = load("合约代码,日期,收盘价\nIM0Y00,20230301,70\nIM2303,20230301,70\nT0Y00,20230301,99\n")
    assert rows == ["2023-03-01,IM2303,,,,70.0,,,", "2023-03-01,IM0Y00,,,,70.0,"]


@pytest.mark.parametrize("heading", ["Stkcd", "Stkcd [证券代码]", "Scode"])
def test_csmars_shenzhen_shares_are_not_taken_for_indices(load, heading):
    rows = load(f"{heading},Trddt,Clsprc\n905,2023-03-01,7.5\n600000,2023-03-01,8\n")
    assert rows == ["2023-03-01,000905.SZ,,,,7.5,", "2023-03-01,600000,,,,8.0,"]


def test_a_continuous_series_is_kept_apart_from_the_contracts_beside_it(load):
    rows = load(
        "ts_code,trade_date,close,settle,vol,delv_settle\n"
        "IF2401.CFX,20240119,3260,,9,3266.82\nIF.CFX,20240119,3255,3256,8,\n"
    )
    assert rows == ["2024-01-19,IF2401,,,,3260.0,3266.82,9.0,", "2024-01-19,IF.MAIN,,,,3255.0,8.0"]
    assert "continuous" in load.result.notes[0]


@pytest.mark.parametrize(
    ("text", "code", "continuous"),
    [
        ("000905.SZ", "000905.SZ", False),
        ("sz159919", "159919", False),
        ('="000016"', "000016", False),
        ("510,050", "510050", False),
        ("h00300.CSI", "H00300", False),
        ("io2401C3400", "IO2401-C-3400", False),
        ("IF2610.CFE", "IF2610", False),
        ("IF9999.CCFX", "IF9999", True),
        ("IF00.CFE", "IF00", True),
        ("47#IFL0", "IFL0", True),
        ("IC888", "IC888", True),
        ("IM00C1", "IM00C1", True),
        ("20_IM0Y00", "IM0Y00", True),
        ("IFHot", "IFHOT", True),
        ("=cmd|x", None, False),
    ],
)
def test_a_code_has_one_spelling(text, code, continuous):
    assert (normal_code(text), is_continuous(code or "")) == (code, continuous)


@pytest.mark.parametrize(
    ("text", "flag", "hint", "row"),
    [
        ("date,code,close\n01/02/2021,A,1", "dates=", {"dates": "dmy"}, "2021-02-01,A,,,,1.0,"),
        ("date,code,close\n01/02/2021,A,1", "dates=", {"dates": "mdy"}, "2021-01-02,A,,,,1.0,"),
        ("date,code,close\n21/02/03,A,1", "dates=", {"dates": "ymd"}, "2021-02-03,A,,,,1.0,"),
        ("date;rate_pct\n20210201;1,234", "decimal=", {"decimal": "comma"}, "2021-02-01,1.234"),
        (
            "date;code;close;volume\n20210201;A;7.040;30.000",
            "decimal=",
            {"decimal": "comma"},
            "2021-02-01,A,,,,7040.0,30000.0",
        ),
        ("date,rate\n2021-02-01,0.021", "rates=", {"rates": "fraction"}, "2021-02-01,2.1"),
        ("date,rate\n2021-02-01,0.021", "rates=", {"rates": "percent"}, "2021-02-01,0.021"),
        (
            "date,close\n2021-02-01,1",
            "symbol=",
            {"symbol": "sh000016"},
            "2021-02-01,000016,,,,1.0,",
        ),
    ],
)
def test_what_is_ambiguous_is_refused_until_a_flag_settles_it(load, text, flag, hint, row):
    with pytest.raises(InputError, match=flag):
        load(text)
    assert load(text, **hint) == [row]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("报告日,利率,涨跌\n2021-02-01,2.1,-3", ["2021-02-01,2.1"]),
        ("Date,7天,1天\n2021-02-01,2.5,2.1", ["2021-02-01,2.1"]),
        ("指标名称,SHIBOR:1周,SHIBOR:隔夜\n2021-02-01,2.5,2.1", ["2021-02-01,2.1"]),
        ("日期,期限,利率\n2021-02-01,1W,2.5\n2021-02-01,O/N,2.1", ["2021-02-01,2.1"]),
        ("股息率,000300.SH\n2021-02-01,2.25", ["2021-02-01,000300,2.25"]),
        ("date,rate\n2021-02-01,(0.1%)", ["2021-02-01,-0.1"]),
        ("日期,指数代码,股息率1,股息率2\n2021-02-01,300,2.5,2.25", ["2021-02-01,000300,2.25"]),
        (
            "日期,代码,累计分红\n2021-02-01,A,.3\n2020-02-03,A,.1\n2019-01-02,A,0",
            ["2020-02-03,A,0.1", "2021-02-01,A,0.2"],
        ),
    ],
)
def test_rates_yields_and_distributions_arrive_in_the_stores_units(load, text, rows):
    assert load(text) == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "2021-03-12,300,1,200.5,1230,1190,1210,5", "line 2: .*headings.*separator"),
        (HEADER + CLEAN[0] + "\n2021-02-30,300,1,1,1,1,1", "line 3: 'date' is '2021-02-30'"),
        (HEADER + CLEAN[0] + "\n,300,1,1,1,1,1", "line 3: 'date' is blank"),
        (HEADER + "2021-03-11T16:00:00Z,300,1,1,1,1,1", "2021-03-11T16:00:00Z.*2023-12-29"),
        (HEADER + '2021-03-11,"300,1,1,1,1,1\n' + CLEAN[0], "quotation mark"),
        ("date,code,close\n2021-03-11,A,5%", "'close' is '5%'"),
        ("date,code,close,close\n2021-03-11,A,1,2", "two columns named 'close'"),
        ("date,code,turnover\n2021-03-11,A,1", "no column of closes"),
        (",市净率,\n时间,沪深300,中证500\n2021-03-11,1.5,2", "no column of closes"),
        (HEADER + CLEAN[0] + "\n" + CLEAN[1][:-11], "line 3: .*cut off"),
        (HEADER + CLEAN[0] + "\n" + CLEAN[1].replace(",", ";") + "\n\n", "line 3"),
        (HEADER + "########,300,1,1,1,1,1\n" + CLEAN[0], "line 2: 'date'"),
        (HEADER + "March,300,1,1,1,1,1\n" + CLEAN[0], "line 2: 'date'"),
        ("date,contract,close\n2021-03-11,IF9901,1", "a contract such as"),
        ("date,rate_pct\n2021-03-11,0.021", "rates="),
        ("\n".join(CLEAN), "no headings.* 7 columns"),
        ("2021-03-11,1.02\n2021-03-12,1.03", "no headings.* date,close$"),
        ("2021-03-11,0.002\n2021-03-12,0.003", "no headings.* date,return$"),
        ("2021-03-11,1.2\n2021-03-12,-0.8", "no headings.* date,return$"),
        ("date,MAX HIGH,pre_close,close_ma5\n2021-03-11,1,1,1", "no column of closes"),
        (HEADER + CLEAN[0] + "\n" + CLEAN[0].replace("1230", "1231"), r"right one\.$"),
        (HEADER, "no rows"),
        ("开盘价,000300.SH,000905.SH\n2021-03-11,1200,1300", "no column of closes"),
        ("date,7天,14天\n2021-03-11,2.1,2.2", "overnight"),
        ("日期,期限,利率\n2021-03-11,1W,2.1", "overnight.* 1w"),
        ("收盘价,10000001.SH,10000002.SH\n2021-03-11,.4,.3", "option, .* expiry, type, strike"),
        ("date,code,close\n2021-03-11,90000001.SZ,.4", "90000001 is an option"),
        (CFFEX, "20240102_1"),
        ("<!DOCTYPE html><html>Not found</html>", "web page"),
        (zipped({"a.csv": HEADER + CLEAN[0]})[:60], "Cannot read"),
        (b"\xd0\xcf\x11\xe0 no workbook", "Cannot read"),
        (b"PAR1 no table", "Cannot read"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_damaged_file_is_refused_with_the_cause(load, tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(content)
    assert not Store(tmp_path / "store").exists()


def test_the_size_limit_counts_what_is_unpacked(load, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_BYTES", 50_000)
    text = (HEADER + f"{CLEAN[0]}\n" * 500).encode()
    assert len(load(text)) == 1
    for content in (
        text * 2,
        gzip.compress(text * 2),
        zipped({"a.csv": text, "b.csv": text}),
        workbook([CLEAN[0].split(",")] * 500),
    ):
        with pytest.raises(InputError, match="MiB unpacked"):
            load(content)


def test_a_stray_cell_in_the_far_corner_is_refused_before_the_sheet_is_loaded(load):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1048576"] = "date", 1
    book.save(file)
    with pytest.raises(InputError, match="1,048,576 rows by 16,384 columns"):
        load(file.getvalue())


def test_a_portfolio_is_read_as_tolerantly(tmp_path):
    (tmp_path / "book.csv").write_bytes(
        "某基金净值\n净值日期;单位净值\n2021年3月15日;1,5\n2021年3月12日;1,2\n合计;2,7\n".encode(
            "gbk"
        )
    )
    market = synthetic_market(Synthetic(start="2021-01-01", end="2021-03-15"))
    closes = with_portfolio(market, "book", tmp_path / "book.csv").spot("book")["close"]
    assert closes[-1] / closes[-2] == 1.25


@pytest.mark.parametrize(
    ("name", "table", "rows", "shared"),
    [
        ("20210104_1.csv", "futures", 8, 8),
        ("tushare_fut_daily_IC.csv", "futures", 976, 976),
        ("baostock_sh.000300.csv", "spot", 3410, 3401),
        ("tongdaxin_SH000300.txt", "spot", 3093, 1878),
        ("investing_cn_csi300.csv", "spot", 4008, 2790),
        ("wind_index_data.xlsx", "spot", 5 * 3807, 3401),
    ],
)
def test_real_vendor_files_agree_with_the_real_tables(
    real_data, real_store, tmp_path, name, table, rows, shared
):
    import_files(real_data / "vendor" / name, tmp_path, symbol="000300")
    theirs, ours = Store(tmp_path).table(table), real_store.table(table)
    both = theirs.merge(ours, on=[*ours.columns[:2]])
    assert (len(theirs), len(both)) == (rows, shared)
    for column in ("open", "high", "low", "close"):
        assert not ((both[f"{column}_x"] - both[f"{column}_y"]).abs() > 0.011).any()


def test_real_choice_and_xml_files_are_read(real_data, tmp_path):
    files = ["choice_IM00C1.csv", "choice_IM00C1.xls", "cffex_20260710.xml.gz"]
    result = import_files([real_data / "vendor" / name for name in files], tmp_path)
    assert result.tables["added"].to_dict() == {"options": 678, "futures": 16, "spot": 347}
    assert result.tables.loc["spot", "read"] == 2 * 347
