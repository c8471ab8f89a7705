<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="shop.CartTest" time="1.394" tests="8" errors="2" skipped="1" failures="3">
  <testcase name="secondTry" classname="shop.CartTest" time="0.036">
    <flakyFailure message="expected:&lt;2&gt; but was:&lt;1&gt;" type="java.lang.AssertionError">
      <stackTrace><![CDATA[java.lang.AssertionError: expected:<2> but was:<1>
	at shop.CartTest.secondTry(CartTest.java:9)
]]></stackTrace>
    </flakyFailure>
  </testcase>
  <testcase name="good" classname="shop.CartTest" time="0"/>
  <testcase name="later" classname="shop.CartTest" time="0">
    <skipped/>
  </testcase>
  <testcase name="wrong" classname="shop.CartTest" time="0.001">
    <failure message="expected:&lt;1&gt; but was:&lt;2&gt;" type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: expected:<1> but was:<2>
	at shop.CartTest.wrong(CartTest.java:6)
]]></failure>
    <rerunFailure message="expected:&lt;1&gt; but was:&lt;2&gt;" type="java.lang.AssertionError">
      <stackTrace><![CDATA[java.lang.AssertionError: expected:<1> but was:<2>
	at shop.CartTest.wrong(CartTest.java:6)
]]></stackTrace>
    </rerunFailure>
  </testcase>
  <testcase name="crashes" classname="shop.CartTest" time="0">
    <error message="lost" type="java.lang.IllegalStateException">java.lang.IllegalStateException: lost
	at shop.CartTest.crashes(CartTest.java:7)
</error>
    <rerunError message="lost" type="java.lang.IllegalStateException">
      <stackTrace>java.lang.IllegalStateException: lost
	at shop.CartTest.crashes(CartTest.java:7)
</stackTrace>
    </rerunError>
  </testcase>
</testsuite>