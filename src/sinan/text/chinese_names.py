"""Names in Chinese text: people, places, organisations, projects and titles of works.

The segmenter's tags are hints only: it calls 谢谢 and 明白 people, and cuts new names in pieces.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sinan.text.lexicon import words

# These seldom begin an ordinary word, as 高, 白 and 安 do.
_PLAIN_SURNAMES = frozenset(
    "王李张刘陈杨赵吴徐孙朱郭郑宋韩冯邓曹彭肖董袁潘蒋蔡杜魏吕沈姚卢崔谭汪廖贾韦邹孟秦邱尹薛闫郝龚邵"
    "覃樊邢倪聂翟詹耿俞阮柯裴霍冉靳祁滕褚娄窦岑晏瞿佟臧闵邬卞栾甄虞佘邝萧司"
    "張劉陳楊趙吳孫鄭韓馮鄧蔣呂盧譚賈蕭"
)
_SURNAMES = _PLAIN_SURNAMES | frozenset(
    "黄周马胡何高林罗梁谢唐许曾田于余叶程苏丁任姜钟陆范金石夏付傅方白熊江阎段雷侯龙史陶黎贺顾毛万钱"
    "严武戴莫孔汤常温康施文牛葛安齐易乔伍庞颜庄章鲁岳殷申关兰焦左柳甘祝包宁尚符舒纪梅童凌毕季涂苗谷"
    "盛曲翁骆蓝路游辛管柴蒙鲍华喻蒲房屈饶牟艾穆卓古吉缪简项连芦麦戚景宫费卜冷席卫米柏宗桂苟姬仇隋刁"
    "沙荣巫寇桑郎丛仲敖巩池苑迟楚慕黃馬羅謝許葉蘇鍾陸"
)
_DOUBLE_SURNAMES = words("欧阳 司马 上官 诸葛 司徒 慕容 皇甫 夏侯 令狐 公孙 尉迟 长孙 宇文 端木")
_TITLES = words("""
总 工 哥 姐 叔 姨 董 老师 经理 医生 大夫 教授 博士 先生 女士 小姐 主任 主管 总监 律师 师傅 同学
老板 校长 院长 局长 部长 处长 科长 组长 队长 书记 阿姨 叔叔 奶奶 爷爷 太太 会计 教练 护士
""")
# What a name may end in, saying what kind of thing it is.
KINDS = words("""
项目 计划 工程 系统 平台 引擎 产品 团队 小组 行动 公司 有限公司 股份 集团 科技 物流 银行 证券 保险
资本 基金 控股 实业 电子 网络 软件 传媒 制药 医药 能源 汽车 航空 地产 贸易 咨询 大学 学院 中学 小学
医院 研究院 研究所 实验室 工作室 事务所 酒店 饭店 餐厅 书店 超市 大厦 广场 公园 小区 机房 园区
""")
_TRANSLITERATING = frozenset(
    "阿埃艾爱安昂奥巴芭拜班邦保鲍贝本比彼毕宾波伯博勃布查达戴黛丹道德登迪蒂丁顿多杜厄恩尔法凡菲费芬"
    "佛夫弗福盖冈戈哥格根贡古哈海汉赫亨华霍基吉加贾杰金卡凯坎康柯科可克肯库奎拉莱兰朗劳勒雷蕾里丽莉"
    "利林琳隆卢鲁露路伦罗洛马玛迈麦曼梅蒙米密明摩莫姆穆纳娜奈南内妮尼纽努诺欧帕潘庞佩彭皮普奇齐乔切"
    "琼萨塞赛桑瑟森沙莎什施史舒斯丝松苏索塔泰坦汤唐特提汀图托瓦威韦维温文翁沃乌伍西希锡夏辛逊雅亚扬"
    "耶伊依因尤约泽扎詹兹佐"
)
# A place is known by its ending, by being transliterated, or by being too famous to need either.
_PLACE_ENDINGS = tuple("省市县区州国镇村洲岛江河湖山港京阳")
_BODY_ENDINGS = (*KINDS, *"部局院署厅行社队党", "委员会", "协会", "联合国")
_PLACES = words("""
上海 天津 重庆 深圳 成都 武汉 西安 长沙 厦门 合肥 济南 大连 宁波 无锡 昆明 南昌 南宁 长春 太原 东莞
珠海 海口 三亚 桂林 大理 拉萨 西宁 银川 烟台 南通 绍兴 台北 澳门 哈尔滨 石家庄 呼和浩特 乌鲁木齐
河北 河南 山东 山西 湖北 湖南 广东 广西 江苏 江西 福建 安徽 四川 云南 陕西 甘肃 青海 辽宁 吉林 海南
台湾 西藏 新疆 宁夏 内蒙古 浦东 海淀 日本 越南 印度 朝鲜 埃及 瑞士 瑞典 挪威 芬兰 丹麦 南非 缅甸
首尔 大阪 曼谷 巴黎 柏林 悉尼 硅谷 新加坡 俄罗斯 意大利 西班牙 葡萄牙 加拿大 墨西哥 华盛顿 洛杉矶
澳大利亚 新西兰 荷兰 希腊 土耳其 菲律宾 以色列 印度尼西亚
""")
_FIRMS = words("腾讯 华为 百度 京东 美团 网易 微软 谷歌 微信 支付宝 淘宝 抖音 飞书 钉钉 阿里")
# Ordinary words that are built like names.
_NOT_NAMES = words("""
太阳 夕阳 城市 都市 山区 城区 市区 郊区 上山 下山 高山 火山 雪山 爬山 江湖 小镇 古镇 山村 小岛 海岛
外国 王国 大城市 小熊 小马 小牛 小路 小包 小费 小白 老路 王子 王后 王冠 李子 杨柳 孙子 孙女 张开
陈旧 陈述 陈列 陈设 张贴 张罗 张嘴 张望 张扬 王朝 王府 王爷 王牌 王位 司机 司令 徐徐 杜绝 杜鹃
""")
_AFTER_A_NAME = "说是在的了把给去要也都就让问已还"
_RARE = 200  # occurrences in the segmenter's dictionary, where 支付 has 3,382 and 青鸟 has 61
_FUNCTION_TAGS = frozenset("rupcdmqyetfvxo")  # by first letter

_HAN = re.compile(r"[\u3400-\u9fff]{2,}")
_MARKED = re.compile(
    r"《([^《》\n]{1,100})》|[“「\"]([^“”「」\"\n，。]{2,12})[”」\"](?=项目|计划|系统|平台|行动|团队)"
    r"|((?<![\u4e00-\u9fff])(?:[\u4e00-\u9fff]{1,5}·){1,3}[\u4e00-\u9fff]{1,5}(?![\u4e00-\u9fff]))"
)


class _Word(NamedTuple):
    text: str
    tag: str


_NOTHING = _Word("", "x")


def spans(text: str) -> Iterator[tuple[int, int]]:
    """The spans of the names, in no particular order. Loads the segmenter only for Chinese."""
    for marked in _MARKED.finditer(text):
        yield marked.span(marked.lastindex or 0)
    for run in _HAN.finditer(_MARKED.sub(lambda marked: " " * len(marked[0]), text)):
        import rjieba

        tagged = [word for pair in rjieba.tag(run[0]) for word in _unglued(_Word(*pair))]
        index, position = 0, run.start()
        while index < len(tagged):
            window = [*tagged[index : index + 6], _NOTHING, _NOTHING]
            count = _named_thing(window) or _person(window) or _place(window[0])
            end = position + sum(len(word.text) for word in window[: count or 1])
            if count:
                yield position, end
            index, position = index + (count or 1), end


def without_kind(name: str) -> list[str]:
    """司南 for 司南项目; 星海科技 and 星海 for 星海科技有限公司."""
    forms = []
    while kind := max((kind for kind in KINDS if name.endswith(kind)), key=len, default=""):
        name = name.removesuffix(kind)
        if len(name) < 2 or name in KINDS:
            break
        forms.append(name)
    return forms


def _unglued(word: _Word) -> list[_Word]:
    """The segmenter guesses at unknown names, and often takes the next word too: 刘总说."""
    text = word.text
    if len(text) > 2 and text[-1] in _AFTER_A_NAME and not _in_dictionary(text):
        return [_Word(text[:-1], word.tag), _Word(text[-1], "v")]
    return [word]


def _in_dictionary(word: str) -> bool:
    import rjieba

    return bool(rjieba.has_word(word))


def _is_rare(word: str, below: int = _RARE) -> bool:
    import rjieba

    return not rjieba.has_word(word) or rjieba.suggest_freq(word) < below


def _is_coined(word: _Word) -> bool:
    if word.tag.startswith(("nr", "ns", "nz")) or not _in_dictionary(word.text):
        return _is_rare(word.text, 10 * _RARE)
    return word.tag == "n" and len(word.text) == 2 and _is_rare(word.text)


def _named_thing(window: list[_Word]) -> int:
    """The number of words in a distinctive name with its kind, as in 恒川/物流, or else 0."""
    first, second = window[:2]
    if first.text in KINDS or first.text in _NOT_NAMES or first.tag[0] in _FUNCTION_TAGS:
        return 0
    if len(first.text) == 1:
        if len(second.text) != 1 or second.tag[0] in _FUNCTION_TAGS or second.text in "新老大小好":
            return 0
        count = 2
    elif len(first.text) <= 4 and (_place(first) or _is_coined(first)):
        count = 1
    else:
        return 0
    start = count
    while window[count].text in KINDS:
        count += 1
    return count if count > start else 0


def _person(window: list[_Word]) -> int:
    """The number of words in a person's name, or else 0."""
    (first, tag), (second, second_tag) = window[:2]
    if first in _NOT_NAMES or first + second in _NOT_NAMES:
        return 0
    if first in _DOUBLE_SURNAMES:
        return 2 if second in _TITLES or _is_given_name(window[1]) else 1
    if first in _SURNAMES:
        if second in _TITLES:
            return 0 if tag[0] in "pcd" and len(second) == 1 else 2
        return 2 if tag == "nr" and second_tag.startswith("nr") and len(second) <= 2 else 0
    if first in ("小", "老", "阿"):
        return 2 if second in _SURNAMES and second_tag[0] == "n" else 0
    if first[0] in _SURNAMES and first[1:] in _TITLES:
        return int(tag.startswith("nr") or not _in_dictionary(first))
    if len(first) == 2 and first[0] in "小老阿":
        return int(
            first[1] in _PLAIN_SURNAMES
            or (tag.startswith("nr") and (first[1] in _SURNAMES or not _in_dictionary(first)))
        )
    if not tag.startswith("nr") or len(first) < 2:
        return 0
    if _TRANSLITERATING.issuperset(first) and (len(first) > 2 or not _in_dictionary(first)):
        return 1
    if first[:2] in _DOUBLE_SURNAMES:
        return 1
    if first[0] not in _SURNAMES or len(first) > 3 or first[0] == first[1]:
        return 0
    if first[0] in _PLAIN_SURNAMES:
        return 1
    return int(not _in_dictionary(first) or (len(first) == 3 and _reads_as_name(first)))


def _reads_as_name(word: str) -> bool:
    """Whether three characters hold no common word: 周杰伦 does not, 许可证 does."""
    return _is_rare(word[:2]) and _is_rare(word[1:])


def _is_given_name(word: _Word) -> bool:
    return len(word.text) <= 2 and word.tag.startswith("nr")


def _place(word: _Word) -> int:
    """1 for a place or an organisation."""
    name = word.text
    if name in _PLACES or name in _FIRMS:
        return 1
    if len(name) < 2 or name in _NOT_NAMES or name in KINDS:
        return 0
    if word.tag == "nt":
        return int(name.endswith(_BODY_ENDINGS))
    foreign = _TRANSLITERATING.issuperset(name) and (len(name) > 2 or not _is_rare(name))
    return int(word.tag == "ns" and (foreign or name.endswith(_PLACE_ENDINGS)))
