<?xml version="1.0" encoding="UTF-8"?>
<!-- See transport.py. It adds no transport and leaves discovery as ROS sets it. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <participant profile_name="receive_over_udp" is_default_profile="true">
    <rtps>
      <defaultUnicastLocatorList>
        <locator>
          <udpv4/>
        </locator>
      </defaultUnicastLocatorList>
    </rtps>
  </participant>
</profiles>
