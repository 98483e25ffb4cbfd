-- The nations' names become Chinese, one layer after another, while the jobs run.
-- Each INSERT OVERWRITE runs once, and readers see its table either before or after.
INSERT OVERWRITE ods_nation
SELECT n_nationkey, CASE n_name
  WHEN 'ALGERIA' THEN '阿尔及利亚' WHEN 'ARGENTINA' THEN '阿根廷'
  WHEN 'BRAZIL' THEN '巴西' WHEN 'CANADA' THEN '加拿大'
  WHEN 'EGYPT' THEN '埃及' WHEN 'ETHIOPIA' THEN '埃塞俄比亚'
  WHEN 'FRANCE' THEN '法国' WHEN 'GERMANY' THEN '德国'
  WHEN 'INDIA' THEN '印度' WHEN 'INDONESIA' THEN '印度尼西亚'
  WHEN 'IRAN' THEN '伊朗' WHEN 'IRAQ' THEN '伊拉克'
  WHEN 'JAPAN' THEN '日本' WHEN 'JORDAN' THEN '约旦'
  WHEN 'KENYA' THEN '肯尼亚' WHEN 'MOROCCO' THEN '摩洛哥'
  WHEN 'MOZAMBIQUE' THEN '莫桑比克' WHEN 'PERU' THEN '秘鲁'
  WHEN 'CHINA' THEN '中国' WHEN 'ROMANIA' THEN '罗马尼亚'
  WHEN 'SAUDI ARABIA' THEN '沙特阿拉伯' WHEN 'VIETNAM' THEN '越南'
  WHEN 'RUSSIA' THEN '俄罗斯' WHEN 'UNITED KINGDOM' THEN '英国'
  WHEN 'UNITED STATES' THEN '美国'
  ELSE n_name END
FROM ods_nation;

-- From here on every item that the job writes has a new name. Those before keep what they found.
REFRESH JOB fill_dwd;

INSERT OVERWRITE dwd_order_items
SELECT d.* REPLACE (n_name AS nation_name)
FROM dwd_order_items AS d JOIN ods_nation ON n_nationkey = nation_key;

-- fill_ads would bring this layer round by itself, a moment later.
INSERT OVERWRITE ads_gmv
SELECT year(order_date), nation_name, sum(revenue) FROM dwd_order_items GROUP BY ALL;
